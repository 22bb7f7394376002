"""Running a config: find its runner, and write what it measured as a task folder."""

import shutil
from importlib import import_module
from pathlib import Path

from ..scoring.errors import InputError, quote
from .config import RunOptions, load_config
from .folder import TaskDraft, check_destination, write_task

# Each module has `run(values, options)`. It returns a TaskDraft, or None in the processes of a
# shared run that leave the writing to the first.
RUNNERS = {
    "tutorial": ".tutorial",
    "ioi": ".effects.ioi",
    "induction_copy": ".effects.induction",
    "interlock": ".safety.interlock",
    "paired_scope": ".safety.paired_scope",
    "code_monitoring": ".safety.code_monitoring",
    "control_analytic": ".control.analytic",
    "control_transformer": ".control.transformer",
    "control_steering": ".control.steering",
}
MEASURE_EXTRA = {
    "accelerate",
    "human_eval",
    "pandas",
    "safetensors",
    "sklearn",
    "torch",
    "transformers",
}


def run_task(
    name: str,
    outdir: str | Path,
    *,
    config: str | Path | None = None,
    quick: bool = False,
    device: str = "auto",
    dtype: str | None = None,
    model: str | None = None,
) -> Path:
    """Measure the task `name` and write its folder, baselines included, to `outdir`."""
    outdir = Path(outdir).resolve()
    values = load_config(name, Path(config) if config else None, quick)
    if model is not None:
        # The config's revision pins its own model, not this one.
        values = {key: value for key, value in values.items() if key != "revision"}
        values["model"] = model
    runner = values.pop("runner", None)
    if not isinstance(runner, str) or runner not in RUNNERS:
        raise InputError(f"The config's runner is {quote(runner)}. Use: {', '.join(RUNNERS)}.")
    check_destination(outdir)
    options = RunOptions(outdir.with_name(f"{outdir.name}.work"), device, dtype)
    try:
        draft: TaskDraft | None = import_module(RUNNERS[runner], __package__).run(values, options)
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in MEASURE_EXTRA:
            raise
        raise InputError(
            f"{name} needs {error.name}, which comes with the measure extra. "
            'In a clone of the project, run: pip install ".[measure]"'
        ) from None
    if draft is not None:
        flags = [f"--config {Path(config).name}"] if config else []
        flags += ["--quick"] * quick + [f"--dtype {dtype}"] * bool(dtype)
        flags += [f"--model {model}"] * bool(model)
        write_task(draft, outdir, " ".join(["observerbench run", name, *flags, "--outdir", name]))
        shutil.rmtree(options.work, ignore_errors=True)
    return outdir
