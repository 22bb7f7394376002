"""Times the ablation engine against hook loops, on the same masks, prompts and threads.

    python benchmarks/ablation.py [--quick] [--json]

The engine runs every mask. A loop's cost is the same for every mask, so it runs a random sample,
at the best of several batch sizes, and the results are compared on that sample.
"""

import argparse
import json
import resource
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from ablation_rivals import Loop, transformer_lens_loops, transformers_loop
from torch.utils.flop_counter import FlopCounterMode

from observerbench.measurements.ablation import Ablation, Engine, Prompt, all_masks
from observerbench.measurements.ablation.terms import Floats, Masks
from observerbench.measurements.ablation.weights import Linear, can_repack
from observerbench.measurements.effects.ioi import parse_head
from observerbench.measurements.effects.ioi_prompts import sentences
from observerbench.measurements.models import LoadedModel, load_model
from observerbench.scoring.files import Json
from observerbench.scoring.task import Task, read_task

BOARDS = Path(__file__).parent.parent / "leaderboards"
SWEEP = "ioi_8192"

Result = TypeVar("Result")


@dataclass(frozen=True)
class Workload:
    prompts: Sequence[Prompt]
    ablation: Ablation
    masks: Masks


def timed(function: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def make_workloads(
    model: LoadedModel, engine: Engine, ioi: Task, quick: bool
) -> dict[str, Workload]:
    copy = read_task(BOARDS / "induction_copy_gpt2")
    count = 8 if quick else 32
    names = [sentence.prompt(model.tokenizer) for sentence in sentences("test", count, seed=1)]
    table = copy.table("test_prompts.csv")
    repeats = [
        Prompt(tuple(map(int, tokens.split())), tuple(map(int, candidates.split())))
        for tokens, candidates in zip(table.text("tokens"), table.text("candidates"), strict=True)
    ][:: len(table) // count]

    def ablation(task: Task, prompts: Sequence[Prompt]) -> Ablation:
        # The values don't affect the speed, so a few ungrouped prompts serve as the reference.
        heads = [parse_head(label) for label in task.settings["heads"]]
        mean = engine.head_outputs(prompts[:2], heads).mean(axis=0)
        return Ablation(tuple(heads), {prompt.group: mean for prompt in prompts})

    tables = ("calibration_measurements.csv", "queries.csv")
    panel = [
        [bit == "1" for bit in bits] for t in tables for bits in ioi.table(t).text("mask_bits")
    ]
    movers = ablation(ioi, names)
    return {
        SWEEP: Workload(names, movers, all_masks(13)),
        "ioi_480": Workload(names, movers, np.array(panel)),
        "copy_256": Workload(repeats, ablation(copy, repeats), all_masks(8)),
    }


def matmul_rate(network: Any) -> float:
    """Operations a second in float32: the best over sizes and over torch's libraries."""
    weight, rates = torch.randn(3072, 768), []
    for repack in {False, can_repack(network)}:
        linear = Linear(weight, None, repack)
        for rows in (256, 1024):
            x = torch.randn(rows, 768)
            fastest = min(timed(partial(linear, x))[0] for _ in range(6))
            rates.append(2 * rows * weight.numel() / fastest)
    return max(rates)


def arithmetic(engine: Engine, work: Workload) -> float:
    """Operations in the matrix products that the engine does. Work that it avoids isn't counted."""

    def linear(x: Sequence[int], *_: object, out_shape: Sequence[int], **__: object) -> int:
        return int(2 * np.prod(x) * out_shape[-1])

    known = (
        {torch.ops.mkldnn._linear_pointwise: linear} if torch.backends.mkldnn.is_available() else {}
    )
    sample = work.prompts[::4]
    with FlopCounterMode(display=False, custom_mapping=known) as counter:
        engine.effects(sample, work.ablation, work.masks)
    return float(counter.get_total_flops() * len(work.prompts) / len(sample))


def time_loop(
    loop: Loop, work: Workload, effects: Floats, sizes: Sequence[int], rounds: int
) -> Json:
    """Each batch size gets `rounds` batches, of random masks on prompts of typical length."""
    random = np.random.default_rng(0)
    lengths = np.array([len(prompt.tokens) for prompt in work.prompts])
    typical = np.argsort(abs(lengths - lengths.mean()), kind="stable")[:rounds]
    rates, errors = dict.fromkeys(sizes, 0.0), []
    for row in typical:
        run = partial(loop, work.prompts[row], work.ablation)
        clean = run(torch.zeros(1, work.masks.shape[1], dtype=torch.bool))  # also the warm-up
        for size in sizes:
            sample = random.choice(len(work.masks), size)
            seconds, margins = timed(partial(run, torch.from_numpy(work.masks[sample])))
            rates[size] = max(rates[size], size / seconds * lengths[row] / lengths.mean())
            errors.append(abs((clean - margins).numpy() - effects[row, sample]).max())
    best = max(rates, key=rates.__getitem__)
    return {
        "seconds_per_prompt": len(work.masks) / rates[best],
        "batch_size": best,
        "masks_sampled": rounds * sum(sizes),
        "max_abs_error": float(max(errors)),
    }


def measure(quick: bool) -> Json:
    ioi = read_task(BOARDS / "ioi_gpt2")
    assert ioi.model and ioi.model.revision
    model = load_model(ioi.model.name, revision=ioi.model.revision, device="cpu")
    setup, engine = timed(lambda: Engine(model.network))
    workloads = make_workloads(model, engine, ioi, quick)
    rate, effects = 0.0, {}
    reports: dict[str, Json] = {}
    for name, work in workloads.items():
        rate = max(rate, matmul_rate(model.network))  # often, since a machine's speed drifts
        operations = arithmetic(engine, work)  # also the warm-up
        seconds, effects[name] = timed(
            partial(engine.effects, work.prompts, work.ablation, work.masks)
        )
        reports[name] = {
            "masks": len(work.masks),
            "prompts": len(work.prompts),
            "tokens_per_prompt": float(np.mean([len(prompt.tokens) for prompt in work.prompts])),
            "seconds_per_prompt": seconds / len(work.prompts),
            "gflops": operations / seconds / 1e9,
        }
    rate = max(rate, matmul_rate(model.network))
    for report in reports.values():
        report["matmul_fraction"] = report["gflops"] * 1e9 / rate
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )

    # The loops use torch's default matrix products, so this is the gain from sharing work alone.
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        plain, work = Engine(model.network), workloads[SWEEP]
        plain.effects(work.prompts[:1], work.ablation, work.masks[:1])
        unpacked = timed(partial(plain.effects, work.prompts[:2], work.ablation, work.masks))[0] / 2

    loops = {"hooks": transformers_loop(model.network)}
    try:
        loops |= transformer_lens_loops(
            ioi.model.name, ioi.model.revision, model.network.lm_head.weight
        )
    except ImportError as error:
        print(f"TransformerLens is left out: {error}.", file=sys.stderr)
    for name, work in workloads.items():
        report = reports[name]
        for rival, loop in loops.items():
            if quick and name != SWEEP and rival != "hooks":
                continue
            tokens = 1 if rival.endswith("cached") else report["tokens_per_prompt"]
            totals = ((256, 768) if name == SWEEP else (512,)) if quick else (256, 512, 1024, 2048)
            sizes = [round(total / tokens) for total in totals]
            report[rival] = time_loop(loop, work, effects[name], sizes, 1 if quick else 3)
            ratio = report[rival]["seconds_per_prompt"] / report["seconds_per_prompt"]
            report[f"speedup_vs_{rival}"] = ratio
    return {
        **{key: value for key, value in reports[SWEEP].items() if key.startswith("speedup")},
        "speedup_vs_hooks_without_onednn": reports[SWEEP]["hooks"]["seconds_per_prompt"] / unpacked,
        "max_abs_error": max(report["hooks"]["max_abs_error"] for report in reports.values()),
        "matmul_fraction": reports[SWEEP]["matmul_fraction"],
        "matmul_gflops": rate / 1e9,
        "peak_memory_gb": peak / 1e9,
        "setup_seconds": setup,
        "threads": torch.get_num_threads(),
        "workloads": reports,
    }


def show(result: Json) -> None:
    for name, report in result["workloads"].items():
        print(
            f"{name}: {report['seconds_per_prompt']:.3f} s a prompt of "
            f"{report['tokens_per_prompt']:.0f} tokens, at {report['matmul_fraction']:.0%} of the "
            "matrix-multiply rate"
        )
        for key in (key for key in report if key.startswith("speedup_vs_")):
            rival = key.removeprefix("speedup_vs_")
            print(
                f"  {report[key]:7.1f} times as fast as {rival} at batch size "
                f"{report[rival]['batch_size']}, within {report[rival]['max_abs_error']:.1e}"
            )
    alone = result["speedup_vs_hooks_without_onednn"]
    print(f"Without oneDNN, {SWEEP} is {alone:.1f} times as fast as hooks.")
    print(
        f"{result['threads']} threads, {result['matmul_gflops']:.0f} GFLOP/s; the engine's peak "
        f"memory was {result['peak_memory_gb']:.2f} GB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the ablation engine against hook loops.")
    parser.add_argument("--quick", action="store_true", help="fewer prompts and smaller samples")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    arguments = parser.parse_args()
    with torch.no_grad():
        result = measure(arguments.quick)
    if arguments.json:
        print(json.dumps(result, indent=1))
    else:
        show(result)


if __name__ == "__main__":
    main()
