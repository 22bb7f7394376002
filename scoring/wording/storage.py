"""Sentences that were stored."""


def stored(text: str) -> str:
    """A notice that was read from a file is only its sentence: its kind and fields are not kept."""
    return text
