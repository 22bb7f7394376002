"""How a command ends when it can't finish: with one message, and with its scratch files removed."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..scoring.errors import InputError
from .printing import plain


@contextmanager
def reported_failures() -> Iterator[None]:
    # Exiting, unlike being killed, runs the clean-up of whatever was under way.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except InputError as error:
        print(plain(error), file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.strerror is None:
            raise
        print(
            plain(f"{error.filename or 'The command stopped'}: {error.strerror}."), file=sys.stderr
        )
        with suppress(OSError):
            sys.stdout.close()  # or Python would try to flush it again, and fail aloud
        sys.exit(2)
