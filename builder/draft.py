"""Release 1.0's address for `Site`, which `tests/saved/` holds us to."""

from .assembly import Site

__all__ = ["Site"]
