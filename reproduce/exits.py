"""How an entry point ends when something is wrong: one message and an exit status."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from reams.base.errors import ReamsError


@contextmanager
def one_message() -> Iterator[None]:
    try:
        yield
    except ReamsError as error:
        _end(str(error), error.exit_status)
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain again as it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _end(f"{place}{error.strerror or error}. Fix that, and run the command again.")
    except (KeyboardInterrupt, Exception) as error:
        if not _is_ctrl_c(error):
            raise
        _end("interrupted. A run resumes when the same command is given again.")


def _is_ctrl_c(error: BaseException | None) -> bool:
    """In the middle of an import, it can come out as the cause of another error."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _end(message: str, status: int = 1) -> None:
    # Not through rich, whose import may be what was interrupted.
    print(f"reams: {message}", file=sys.stderr)
    sys.exit(status)
