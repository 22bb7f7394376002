"""What static/compare.mjs calls. The visitor's cases stay here, in the worker, between calls."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from ...scoring.errors import InputError
from ...scoring.inputs import Source, open_sources
from ...scoring.storage.files import Json
from ..pickers import State
from ..rendering import Regions, macros
from .choices import Attempt, Choices, edited, read_with
from .session import Backlog, Session
from .state import DEFAULTS, settings_from


@dataclass
class _Open:
    paths: Sequence[str] = ()
    sources: Sequence[Source] = field(default_factory=list)
    attempt: Attempt | None = None
    session: Session | None = None


_open = _Open()


def open_files(
    names: Sequence[str],
    paths: Sequence[str],
    choices: Json,
    state: State,
    edits: Sequence[Json] = (),
    absent: Sequence[str] = (),
    prices: State | None = None,
) -> Json:
    """Read the files with the choices, after making the `edits` to them.

    The reply has the choices as they now stand, and the regions that show the reading. If the
    files can be used it also has `settings`: those that must change to suit these cases.
    """
    parts = macros("compare/reading.html")
    if _open.session:
        # Unfinished work refers to its session, and would keep the cases in memory.
        _open.session.work = Backlog()
    _open.session = None
    try:
        attempt = _read(names, paths, absent, Choices.from_json(choices), edits)
    except InputError as error:
        question = parts.question(error, len(names))
        return {"choices": choices, "regions": {"question": question, "reading": "", "columns": ""}}
    reply: Json = {"choices": attempt.choices.to_json()}
    if attempt.cases is None:
        question = parts.question(attempt.error, len(names))
        columns = parts.columns(attempt.reading, bool(reply["choices"]))
        return reply | {
            "regions": {"question": question, "reading": "", "columns": columns},
            "needs_columns": not getattr(attempt.error, "choices", ()),
        }
    _open.session = session = Session(attempt.cases, attempt.reading, prices)
    changes = _suitable_settings(session, state)
    drawn = session.describe(names, has_choices=bool(reply["choices"]))
    return reply | {"regions": {"question": "", **drawn}, "settings": changes}


def draw(state: State, unseen: Sequence[str] = ()) -> Json:
    drawn = _session().draw(state, unseen)
    return vars(drawn) | {"slider": asdict(drawn.slider)}


def advance() -> Json:
    return vars(_session().work.advance())


def cancel() -> Regions:
    return _session().cancel()


def export(name: str, styles: str) -> str:
    return _session().file(name, styles).decode()


def _session() -> Session:
    if _open.session is None:
        raise InputError("Settle how the files are read first.")
    return _open.session


def _read(
    names: Sequence[str],
    paths: Sequence[str],
    absent: Sequence[str],
    choices: Choices,
    edits: Sequence[Json],
) -> Attempt:
    if absent:
        raise InputError(
            "These were too large to keep in the browser. Add them again, or remove them.", absent
        )
    if paths != _open.paths:
        # The old cases go first, so that two sets never fill the memory together.
        _open.paths, _open.sources, _open.attempt = (), [], None
        _open.sources = open_sources(list(zip(names, paths, strict=True)))
        _open.paths = paths
    attempt = _open.attempt
    if attempt is None or attempt.choices.to_json() != choices.to_json():
        attempt = read_with(_open.sources, choices)
    for edit in edits:
        attempt = read_with(_open.sources, edited(attempt, edit))
    _open.attempt = attempt
    return attempt


def _suitable_settings(session: Session, state: State) -> dict[str, str]:
    """Changes to the settings that these cases can't support. Mistyped ones stay, to be mended."""
    comparison, changes = session.comparison, {}
    if not comparison.both_classes:
        changes["rate"] = ""
    if not comparison.cases.whole.benign:
        changes["of"] = "all"
    try:
        settings = settings_from({**state, **changes})
    except InputError:
        return changes
    usual = settings_from({**state, **changes, "budget": DEFAULTS["budget"]})
    base = usual.policy_at(0).base(comparison.cases.whole)
    if not settings.budget.is_share and settings.budget.amount > base:
        settings, changes["budget"] = usual, DEFAULTS["budget"]
    # In a small table, the usual share is no review at all.
    if settings == usual and usual.budget.amount * base < 1:
        changes["budget"] = str(max(1, int(base) // 4))
    return changes
