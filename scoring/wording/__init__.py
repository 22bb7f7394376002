"""Every sentence about a result, for the terminal and the page alike. No code reads one back."""

from importlib import import_module

from ..notices import Notice


def sentence(notice: Notice) -> str:
    module, _, function = notice.kind.partition(".")
    text: str = getattr(import_module(f".{module}", __package__), function)(**notice.fields)
    return text
