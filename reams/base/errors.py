"""The errors that the command line shows as one message, with no traceback."""


class ReamsError(Exception):
    """Says what happened, where, and what to do next."""

    exit_status = 1


class InputError(ReamsError):
    """The user's file, flag or setting cannot be used."""

    exit_status = 2


class MachineryError(ReamsError):
    """A sandbox, model, server or disk failed. The run stops; it is never a wrong answer."""
