"""Running a config: find its runner, and write what it measured as a task folder."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from ..scoring.errors import InputError, missing_extra, quote
from ..scoring.storage.files import scratch_folder
from .config import RunOptions, load_config
from .folder import TaskDraft, check_destination, write_task

# Each module has `run(values, options)`. It returns a TaskDraft, or None in the processes of a
# shared run that leave the writing to the first.
RUNNERS = {
    "tutorial": ".tutorial",
    "ioi": ".effects.ioi",
    "induction_copy": ".effects.induction",
    "search": ".effects.search_task",
    "interlock": ".safety.interlock",
    "paired_scope": ".safety.paired_scope",
    "evidence_integrity": ".safety.evidence_integrity",
    "tool_calls": ".safety.tool_calls.task",
    "code_monitoring": ".safety.code_monitoring",
    "control_analytic": ".control.analytic",
    "control_transformer": ".control.transformer",
    "control_steering": ".control.steering",
}
MEASURE_EXTRA = {
    "accelerate",
    "human_eval",
    "pandas",
    "psutil",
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
    """Measure a task and write its folder, with its baselines and its board.

    Args:
        name: A shipped config's name; with `config`, your own name for the task.
        outdir: A new or empty folder, or that of an earlier run, which is replaced.
        config: A YAML or JSON file of settings.
        quick: Make a small task, to try the setup. Its version ends in `-quick`.
        device: `auto`, `cpu`, `cuda` or `mps`.
        dtype: `float32`, `bfloat16` or `float16`, in place of the config's.
        model: A hub name or a folder, in place of the config's model.

    Returns:
        The path of the task folder.

    Example:
        >>> folder = run_task("backup_deletion", "my_backup_task")
        >>> sorted(path.name for path in folder.glob("*.json"))
        ['results.json', 'task.json']
    """
    values = load_config(name, Path(config) if config else None, quick)
    if model is not None:
        # The config's revision pins its own model, not this one.
        values = {key: value for key, value in values.items() if key != "revision"}
        values["model"] = model
    runner = values.pop("runner", None)
    if not isinstance(runner, str) or runner not in RUNNERS:
        raise InputError(f"The config's runner is {quote(runner)}. Use: {', '.join(RUNNERS)}.")
    flags = {
        "config": config and Path(config).name,
        "quick": quick,
        "dtype": dtype,
        "model": model,
        "outdir": name,
    }
    return write_measured(
        Path(outdir),
        published_command(["run", name], flags),
        lambda options: import_module(RUNNERS[runner], __package__).run(values, options),
        device=device,
        dtype=dtype,
    )


def published_command(words: Sequence[str], flags: Mapping[str, object]) -> str:
    """The command that task.json records. A flag that is not set is left out, one that is True
    stands alone, and a list repeats it."""
    command = ["observerbench", *words]
    for flag, value in flags.items():
        if value is True:
            command.append(f"--{flag}")
        elif value:
            for each in value if isinstance(value, list) else [value]:
                command += [f"--{flag}", str(each)]
    return shlex.join(command)


def published_model(model: str | Path) -> str:
    """A hub name as it is, and a folder without the folders that hold it."""
    folder = Path(model).expanduser()
    return folder.resolve().name if folder.is_dir() else str(model)


@contextmanager
def needs_measure_extra() -> Iterator[None]:
    """Inside, a failure to import one of the extra's libraries says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in MEASURE_EXTRA:
            raise
        raise missing_extra(error, "measure") from None


def write_measured(
    outdir: Path,
    command: str,
    measure: Callable[[RunOptions], TaskDraft | None],
    *,
    device: str,
    dtype: str | None,
) -> Path:
    """Check the destination, measure, and write the task. `command` starts with `observerbench`."""
    outdir = outdir.resolve()
    check_destination(outdir)
    options = RunOptions(outdir.with_name(f"{outdir.name}.work"), device, dtype)
    with needs_measure_extra():
        draft = measure(options)
    if draft is not None:
        write_task(draft, outdir, command)
        # Only the saved parts go: a folder of that name may hold the user's files too.
        with suppress(OSError), scratch_folder(options.work):
            for part in options.work.glob("[0-9a-f]" * 32 + ".npz"):
                part.unlink()
        with suppress(OSError):
            options.work.rmdir()
    return outdir
