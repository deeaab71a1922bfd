"""How an entry point ends when something is wrong: one message and an exit status."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from reams.errors import ReamsError
from reams.progress import say


@contextmanager
def one_message() -> Iterator[None]:
    try:
        yield
    except ReamsError as error:
        say(f"reams: {error}")
        sys.exit(error.exit_status)
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain again as it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"reams: {place}{error.strerror or error}. Mend that, and run the command again.")
        sys.exit(1)
    except KeyboardInterrupt:
        say("reams: interrupted. A run resumes when the same command is given again.")
        sys.exit(1)
