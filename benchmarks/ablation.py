"""Times the ablation engine against hook loops, on the same masks, prompts and threads.

    python benchmarks/ablation.py [--quick] [--json] [--workload NAME]...
    python benchmarks/ablation.py --device cuda --random-weights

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
from typing import Any, TypeVar

import numpy as np
import torch
import transformers
from ablation_rivals import Job, Loop, nnsight_loops, transformer_lens_loops, transformers_loops
from ablation_workloads import ALL_POSITIONS, SWEEP, WORKLOADS, Workload, make_workload
from torch.utils.flop_counter import FlopCounterMode

from observerbench.measurements import open_task
from observerbench.measurements.ablation import Ablation, Engine, Prompt
from observerbench.measurements.ablation.edits import Floats
from observerbench.measurements.ablation.families import can_repack
from observerbench.measurements.ablation.hooks import HookPath
from observerbench.measurements.ablation.weights import Linear
from observerbench.measurements.models import choose_device
from observerbench.scoring.storage.files import Json

# Tokens in one of a loop's batches.
CPU_BATCHES, GPU_BATCHES = (384, 1536), (4096, 16384, 65536)

Result = TypeVar("Result")


@dataclass(frozen=True)
class Timer:
    network: Any
    clock: Callable[[], float]

    def __call__(self, function: Callable[[], Result]) -> tuple[float, Result]:
        start = self.clock()
        result = function()
        if self.network.device.type == "cuda":
            torch.cuda.synchronize()
        return self.clock() - start, result

    def matmul_rate(self) -> float:
        """Operations a second in float32: the best over sizes and over torch's libraries."""
        device = self.network.device
        weight, rates = torch.randn(3072, 768, device=device), []
        for repack in {False, can_repack(self.network)}:
            linear = Linear(weight, None, repack)
            for rows in (256, 1024) if device.type == "cpu" else (16384,):
                x = torch.randn(rows, 768, device=device)
                fastest = min(self(partial(linear, x))[0] for _ in range(4))
                rates.append(2 * rows * weight.numel() / fastest)
        return max(rates)

    def engine(self, engine: Engine, work: Workload) -> tuple[Json, Floats]:
        operations = arithmetic(engine, work)  # also the warm-up
        run = partial(engine.effects, work.prompts, work.ablation, work.masks)
        if self.network.device.type != "cpu":
            run()  # a GPU first chooses kernels and reserves memory for these shapes
        seconds, effects = self(run)
        report = {
            "masks": len(work.masks),
            "prompts": len(work.prompts),
            "tokens_per_prompt": float(np.mean([len(prompt.tokens) for prompt in work.prompts])),
            "seconds_per_prompt": seconds / len(work.prompts),
            "gflops": operations / seconds / 1e9,
        }
        return report, effects

    def loop(self, loop: Loop, work: Workload, effects: Floats, skips: bool, rounds: int) -> Json:
        """Each batch size gets `rounds` batches, of random masks on prompts of typical length.
        A loop that `skips` the unchanged positions fits more masks in a batch."""
        random, device = np.random.default_rng(0), self.network.device
        lengths = np.array([len(prompt.tokens) for prompt in work.prompts])
        tokens = work.ablation.span(work.prompts[0].passes[0]) if skips else lengths.mean()
        totals = CPU_BATCHES if device.type == "cpu" else GPU_BATCHES
        rates, errors = {min(len(work.masks), round(total / tokens)): 0.0 for total in totals}, []
        for row in np.argsort(abs(lengths - lengths.mean()), kind="stable")[:rounds]:
            jobs = [self.job(one, work.ablation) for one in work.prompts[row].passes]
            empty = torch.zeros(1, work.masks.shape[1], dtype=torch.bool, device=device)
            clean = run_jobs(loop, jobs, empty)  # also the warm-up
            for size in rates:
                sample = random.choice(len(work.masks), size)
                masks = torch.from_numpy(work.masks[sample]).to(device)
                seconds, margins = self(partial(run_jobs, loop, jobs, masks))
                scale = 1 if skips else lengths[row] / lengths.mean()
                rates[size] = max(rates[size], size / seconds * scale)
                errors.append(abs((clean - margins).numpy() - effects[row, sample]).max())
        best = max(rates, key=rates.__getitem__)
        return {
            "seconds_per_prompt": len(work.masks) / rates[best],
            "batch_size": best,
            "masks_sampled": rounds * sum(rates),
            "max_abs_error": float(max(errors)),
        }

    def job(self, prompt: Prompt, ablation: Ablation) -> Job:
        values = HookPath(self.network).replacements([prompt], ablation)
        device = self.network.device
        return Job(prompt, ablation, {site: value.to(device) for site, value in values.items()})


def run_jobs(loop: Loop, jobs: Sequence[Job], masks: torch.Tensor) -> torch.Tensor:
    """A prompt's margins: with long answers, the right one's score less the wrong one's."""
    right, *wrong = (loop(job, masks) for job in jobs)
    return right - sum(wrong)


def arithmetic(engine: Engine, work: Workload) -> float:
    """Operations in the matrix products that the engine does. Work that it avoids isn't counted."""

    def linear(x: Sequence[int], *_: object, out_shape: Sequence[int], **__: object) -> int:
        return int(2 * np.prod(x) * out_shape[-1])

    known = (
        {torch.ops.mkldnn._linear_pointwise: linear} if torch.backends.mkldnn.is_available() else {}
    )
    sample = [work.prompts[0], work.prompts[-1]]
    with FlopCounterMode(display=False, custom_mapping=known) as counter:
        engine.effects(sample, work.ablation, work.masks)
    return float(counter.get_total_flops() * len(work.prompts) / len(sample))


def measure(options: argparse.Namespace) -> Json:
    model = None if options.random_weights else open_task("ioi_gpt2", device=options.device).model
    torch.manual_seed(0)
    network: Any = (
        model.network if model else transformers.GPT2LMHeadModel(transformers.GPT2Config())
    )
    network = network.to(choose_device(options.device)).eval().requires_grad_(False)
    on_cpu = network.device.type == "cpu"
    timer = Timer(network, time.process_time if options.cpu_time else time.perf_counter)
    setup, engine = timer(lambda: Engine(network))
    count = options.prompts or (32 if not on_cpu else 4 if options.quick else 16)
    names = options.workload or list(WORKLOADS)
    workloads = {name: make_workload(name, count, engine, model) for name in names}
    rate, reports, effects = timer.matmul_rate(), {}, {}
    for name, work in workloads.items():
        reports[name], effects[name] = timer.engine(engine, work)
        rate = max(rate, timer.matmul_rate())  # often, since a machine's speed drifts
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    result: Json = {
        "peak_memory_gb": peak * (1 if sys.platform == "darwin" else 1024) / 1e9,
        "matmul_gflops": rate / 1e9,
        "setup_seconds": setup,
        "threads": torch.get_num_threads(),
        "device": network.device.type,
        "workloads": reports,
    }
    if network.device.type == "cuda":
        result["device"] = torch.cuda.get_device_name(network.device)
        result["peak_gpu_memory_gb"] = torch.cuda.max_memory_allocated() / 1e9

    loops = transformers_loops(network)
    for make in (transformer_lens_loops, nnsight_loops):
        try:
            loops |= make(network)
        except ImportError as error:
            print(f"A rival is left out: {error}.", file=sys.stderr)
    for name, work in workloads.items():
        report, is_headline = reports[name], name in (SWEEP, ALL_POSITIONS)
        report["matmul_fraction"] = report["gflops"] * 1e9 / rate
        rounds = 3 if not on_cpu else 2 if is_headline and not options.quick else 1
        for rival, loop in loops.items():
            if is_headline or rival == "hooks" or not options.quick:
                report[rival] = timer.loop(loop, work, effects[name], "cached" in rival, rounds)
                ratio = report[rival]["seconds_per_prompt"] / report["seconds_per_prompt"]
                report[f"speedup_vs_{rival}"] = ratio
        if is_headline and on_cpu:
            # The loops use torch's default matrix products, so this is the gain from sharing alone.
            with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
                run = partial(Engine(network).effects, work.prompts[:1], work.ablation)
                run(work.masks[:1])
                seconds = timer(partial(run, work.masks))[0]
            alone = report["hooks"]["seconds_per_prompt"] / seconds
            report["speedup_vs_hooks_without_onednn"] = alone

    for name, prefix in ((SWEEP, ""), (ALL_POSITIONS, "all_positions_")):
        shown = (key for key in reports.get(name, ()) if key.startswith(("speedup", "matmul")))
        result |= {prefix + key: reports[name][key] for key in shown}
    errors = (report["hooks"]["max_abs_error"] for report in reports.values())
    return result | {"max_abs_error": max(errors)}


def show(result: Json) -> None:
    for name, report in result["workloads"].items():
        print(
            f"{name}: {report['seconds_per_prompt']:.4f} s a prompt of "
            f"{report['tokens_per_prompt']:.0f} tokens, at {report['matmul_fraction']:.0%} of the "
            "matrix-multiply rate"
        )
        for key in (key for key in report if key.startswith("speedup_vs_")):
            rival = key.removeprefix("speedup_vs_")
            line = f"  {report[key]:7.1f} times as fast as {rival}"
            if timing := report.get(rival):
                line += (
                    f" at batch size {timing['batch_size']}, within {timing['max_abs_error']:.1e}"
                )
            print(line)
    print(
        f"{result['device']}, {result['threads']} threads, {result['matmul_gflops']:.0f} GFLOP/s; "
        f"the engine's peak memory was {result['peak_memory_gb']:.2f} GB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the ablation engine against hook loops.")
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="only this one")
    parser.add_argument("--prompts", type=int, help="how many the engine runs")
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--random-weights", action="store_true", help="download nothing")
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    parser.add_argument("--quick", action="store_true", help="fewer prompts and smaller samples")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    options = parser.parse_args()
    with torch.no_grad():
        result = measure(options)
    if options.json:
        print(json.dumps(result, indent=1))
    else:
        show(result)


if __name__ == "__main__":
    main()
