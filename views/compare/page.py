"""What static/compare.mjs calls. The visitor's cases stay here, in the worker, between calls."""

from collections.abc import Sequence
from dataclasses import asdict

from ...scoring.errors import InputError
from ...scoring.inputs.loading.cases import load
from ...scoring.storage.files import Json, json_bytes
from ..pickers import State
from ..rendering import Regions, macros
from .choices import Attempt, Choices, edited, read_with
from .files import OpenFiles, opened
from .preview import check_step
from .session import Backlog, Session
from .state import usual_budget

SAVED_COLUMNS = "columns.json"


class _Open:
    paths: Sequence[str] = ()
    files: OpenFiles | None = None
    attempt: Attempt | None = None
    session: Session | None = None


_open = _Open()


def open_files(
    names: Sequence[str],
    ids: Sequence[str],
    paths: Sequence[str],
    choices: Json,
    state: State,
    edits: Sequence[Json] = (),
    absent: Sequence[str] = (),
    prices: State | None = None,
) -> Json:
    """Read the files with the choices, after making the `edits` to them.

    The reply has the choices as they now stand, and the regions that show the reading. If the
    files can be used it also has the `budget` to suggest for them.
    """
    parts = macros("compare/reading.html")
    if _open.session:
        # Unfinished work refers to its session, and would keep the cases in memory.
        _open.session.work = Backlog()
    _open.session = None
    try:
        files = _files(names, ids, paths, absent)
        attempt = _attempt(files, Choices.from_json(choices), edits)
    except InputError as error:
        question = parts.question(error, len(names))
        return {"choices": choices, "regions": {"question": question, "reading": "", "columns": ""}}
    made = attempt.choices.to_json()
    step = check_step(files.sources, attempt.reading, has_choices=bool(made))
    if attempt.cases is None:
        question = parts.question(attempt.error, len(files.names))
        return {"choices": made, "regions": {"question": question, "reading": "", **step}}
    reading = attempt.reading
    # No case is set aside without a notice.
    every_case = load(files.sources, reading.spec)[0] if reading.spec and reading.notices else None
    _open.session = session = Session(attempt.cases, reading, prices, every_case)
    return {
        "choices": made,
        "regions": {"question": "", **session.describe(files.names), **step},
        "budget": usual_budget(session.comparison, state),
    }


def draw(state: State, unseen: Sequence[str] = ()) -> Json:
    drawn = _session().draw(state, unseen)
    return vars(drawn) | {"slider": asdict(drawn.slider)}


def advance() -> Json:
    return vars(_session().work.advance())


def cancel() -> Regions:
    return _session().cancel()


def export(name: str, styles: str = "") -> str:
    session = _session()
    if name == SAVED_COLUMNS and (spec := session.report.reading.spec):
        return json_bytes(spec.to_json()).decode()
    return session.file(name, styles).decode()


def _session() -> Session:
    if _open.session is None:
        raise InputError("Settle how the files are read first.")
    return _open.session


def _files(
    names: Sequence[str], ids: Sequence[str], paths: Sequence[str], absent: Sequence[str]
) -> OpenFiles:
    if absent:
        raise InputError(
            "These were too large to keep in the browser. Add them again, or remove them.", absent
        )
    if _open.files is None or [*paths, *ids] != _open.paths:
        # The old cases go first, so that two sets never fill the memory together.
        _open.files = _open.attempt = None
        _open.files, _open.paths = opened(names, ids, paths), [*paths, *ids]
    return _open.files


def _attempt(files: OpenFiles, choices: Choices, edits: Sequence[Json]) -> Attempt:
    attempt = _open.attempt
    if attempt is None or attempt.choices.to_json() != choices.to_json():
        attempt = read_with(files, choices)
    for edit in edits:
        attempt = read_with(files, edited(attempt, edit))
    _open.attempt = attempt
    return attempt
