"""`python -m reproduce` is the `reams` command."""

from reproduce.cli import main

main()
