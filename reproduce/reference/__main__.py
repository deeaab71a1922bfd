"""`python -m reproduce.reference`, which `nox -s export` and `nox -s verify` run."""

from reproduce.cli import app_of
from reproduce.exits import one_message

with one_message():
    from reproduce.reference.commands import export, report, verify

    app_of((export, report, verify), "Save and confirm the runs under results/.")()
