"""`observerbench run TASK --observer FILE.py[:NAME]`."""

from dataclasses import dataclass
from pathlib import Path

from ..scoring.core.uncertainty import check_resamples
from ..scoring.errors import missing_extra
from ..scoring.tasks.cards import open_card, plain_card
from ..scoring.tasks.catalogue import LEADERBOARDS
from ..scoring.tasks.entries import budgets_of
from ..scoring.tasks.observer import LoadedObject, load_object, predict_with
from ..scoring.tasks.results import RESULT_FILE
from ..scoring.tasks.saved_results import check_result_folder, save_result
from ..scoring.tasks.score import check_rescorable, score_predictions
from ..scoring.tasks.submissions.adding import check_addition
from ..scoring.tasks.task import PREDICTIONS_FILE, Task
from .printing import print_json, say
from .score import add_to_board, report


@dataclass(frozen=True)
class ObserverRun:
    """An observer to run on a task. The rest is for control tasks; `model` may be a folder."""

    task: Task
    observer: str
    controller: str | None = None
    model: str | None = None
    device: str = "auto"
    dtype: str | None = None

    def predict(self, budget: int | None) -> tuple[LoadedObject, bytes]:
        """The observer, loaded afresh, and its predictions file."""
        loaded = load_object(self.observer)
        if self.task.kind != "control" or budget is not None:
            return loaded, predict_with(self.task, loaded, budget)
        from ..scoring.tasks.control.design import read_design
        from ..scoring.tasks.control.running import runs_without_model, shipped_systems, steer
        from ..scoring.tasks.control.trajectories import trajectories_csv

        controller = load_object(self.controller).value if self.controller else None
        try:
            if runs_without_model(self.task):
                systems = shipped_systems(self.task)
            else:
                from ..measurements.control.steering import task_systems

                systems = task_systems(self.task, self.model, self.device, self.dtype)
        except ModuleNotFoundError as error:
            raise missing_extra(error, "measure") from None
        runs = steer(read_design(self.task), systems, loaded.value, controller)
        return loaded, trajectories_csv(runs)


def run_and_report(
    run: ObserverRun,
    card_file: Path | None,
    measurements: int | None,
    resamples: int,
    outdir: Path | None,
    add: str | None,
    as_json: bool,
) -> None:
    """To join a board with no budget given, the observer is fitted at each of the task's."""
    task = run.task
    card, budget = open_card(card_file, task.kind), task.budget(measurements)
    budgets = budgets_of(task) if add is not None and measurements is None else (budget,)
    check_resamples(resamples)
    if task.targets != "sealed":
        check_rescorable(task)
    if outdir:
        check_result_folder(outdir, task, [PREDICTIONS_FILE, RESULT_FILE])
    if add is not None:
        for size in budgets:
            check_addition(task, add, size)
    ran = {size: run.predict(size) for size in budgets}
    loaded, data = ran[budget]
    if task.kind == "control":
        card = card or plain_card(task.kind, add or loaded.name, loaded.origin)
    result = None
    if task.targets != "sealed":
        result = score_predictions(task, data, loaded.file, card, budget, resamples, own=True)
    if outdir:
        save_result(outdir, result, card, {PREDICTIONS_FILE: data})
    added = ""
    if add is not None:
        predictions = {size: file for size, (_, file) in ran.items()}
        added = add_to_board(task, add, card, loaded.origin, predictions)
    if result:
        report(result, as_json, added)
    elif outdir and as_json:
        print_json({"predictions": str(outdir / PREDICTIONS_FILE)})
    elif outdir:
        saved = outdir / PREDICTIONS_FILE
        say(f"Wrote {saved}. The targets are sealed, so there is no score. To check the file:")
        named = task.name if task.folder.parent == LEADERBOARDS else task.folder
        say(f"  observerbench preflight {named} {saved} --card CARD")
