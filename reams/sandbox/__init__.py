"""Runs untrusted programs in the worker of sandbox_image/. See docs/sandbox.md."""

from reams.sandbox.client import Client, connect
from reams.sandbox.execution import Execution, Figure, Sandbox, Status
from reams.sandbox.limits import Limits
from reams.sandbox.local import local_sandbox

__all__ = [
    "Client",
    "Execution",
    "Figure",
    "Limits",
    "Sandbox",
    "Status",
    "connect",
    "local_sandbox",
]
