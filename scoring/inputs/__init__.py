"""What the files that people bring mean: which cases, which labels, and whose scores.

`sources` opens the files, `proposing` completes a column spec for them or asks, and `loading`
reads cases by that spec. Names are imported when first used, since `Columns` and `score_of` must
need only the standard library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import RepeatsAcrossBatches as RepeatsAcrossBatches
    from .api import new_batches as new_batches
    from .api import read_labelled as read_labelled
    from .api import read_new as read_new
    from .cell_scores import score_of as score_of
    from .columns import ROLES as ROLES
    from .columns import Columns as Columns
    from .loading.cases import judged as judged
    from .loading.cases import load as load
    from .proposing.monitors import match_names as match_names
    from .proposing.proposal import best_reading as best_reading
    from .proposing.proposal import propose as propose
    from .questions import Doubt as Doubt
    from .questions import NoSuchMonitor as NoSuchMonitor
    from .questions import Question as Question
    from .reading import Reading as Reading
    from .sources import FOLDER_SUFFIXES as FOLDER_SUFFIXES
    from .sources import Source as Source
    from .sources import open_sources as open_sources
    from .spec import Chosen as Chosen
    from .spec import Spec as Spec

_EXPORTS = {
    "cell_scores": ("score_of",),
    "columns": ("ROLES", "Columns"),
    "loading.cases": ("judged", "load"),
    "proposing.monitors": ("match_names",),
    "proposing.proposal": ("best_reading", "propose"),
    "questions": ("Doubt", "NoSuchMonitor", "Question"),
    "api": ("RepeatsAcrossBatches", "new_batches", "read_labelled", "read_new"),
    "reading": ("Reading",),
    "sources": ("FOLDER_SUFFIXES", "Source", "open_sources"),
    "spec": ("Chosen", "Spec"),
}


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(name)
