"""Loading a language model and its tokenizer, by hub name or from a folder, onto a device."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import torch
import transformers
from accelerate.utils import align_module_device, infer_auto_device_map
from torch import Tensor
from torch.nn import functional

from ..scoring.errors import InputError, quote
from ..scoring.storage.files import Json
from ..scoring.tasks.task import Model
from .batching import is_out_of_memory

DEVICES = ("auto", "cpu", "cuda", "mps")
DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
LIBRARIES = ("numpy", "torch", "transformers")
# The share of a GPU's free memory that weights may fill: the first at which the model fits. The
# rest is for activations.
WEIGHTS_SHARES = (0.85, 0.9, 0.95)
BATCH_SHARE = 0.25
# A GPU needs far larger batches than a CPU to be busy.
GPU_FACTOR = 32
# Output weights are widened to float32 this many at a time, so that no whole copy is held.
WEIGHTS_WIDENED_AT_ONCE = 1 << 26


@dataclass(frozen=True)
class LoadedModel:
    """A frozen network in evaluation mode, and where it came from."""

    network: Any
    tokenizer: Any
    record: Model  # what task.json says; a folder is named without its path
    identity: Json  # changes whenever the network's outputs could, so it keys saved work

    @property
    def device(self) -> torch.device:
        return torch.device(self.network.device)

    @property
    def device_name(self) -> str:
        """The device and precision, as task.json records them."""
        cuda = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if cuda else self.device.type
        return f"{name}, {str(self.network.dtype).removeprefix('torch.')}"


def choose_device(name: str) -> torch.device:
    """The device that --device names. Each process of a shared run takes its own GPU."""
    if name not in DEVICES:
        raise InputError(f"--device is {quote(name)}. Use: {', '.join(DEVICES)}.")
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name == "auto":
        name = next((kind for kind, found in present.items() if found), "cpu")
    if not present.get(name, True):
        raise InputError(
            f"--device is {name}, but torch {torch.__version__} finds no such device here. "
            "Use --device cpu, or install a build of torch that supports it."
        )
    if name == "cuda":
        return torch.device(name, int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    return torch.device(name)


def load_model(
    name: str, *, revision: str | None = None, device: str = "auto", dtype: str | None = None
) -> LoadedModel:
    """Load a decoder model and its tokenizer. No code from the hub is run.

    A model that is too large for one GPU is spread over all of them, layer by layer.

    Args:
        name: A name on the Hugging Face hub, or a folder written by `save_pretrained`.
        revision: The hub's commit, branch or tag; by default the latest.
        device: `auto` (CUDA, then MPS, then the CPU), `cpu`, `cuda` or `mps`.
        dtype: `float32` (the default), `bfloat16` or `float16`.

    Returns:
        The frozen `network` and its `tokenizer`.

    Example:
        >>> load_model("openai-community/gpt2", device="cpu").device_name
        'cpu, float32'
    """
    dtype = dtype or "float32"
    if dtype not in DTYPES:
        raise InputError(f"--dtype is {quote(dtype)}. Use: {', '.join(DTYPES)}.")
    target = choose_device(device)
    tokenizer, config = load_tokenizer(name, revision)
    source, where = _located(name, revision)
    library: Any = transformers
    with _loading(name, DTYPES[dtype]):
        spread = _spread_over_gpus(config, DTYPES[dtype]) if target.type == "cuda" else {}
        network, report = library.AutoModelForCausalLM.from_pretrained(
            source, dtype=DTYPES[dtype], output_loading_info=True, **where, **spread
        )
        network = (network if spread else network.to(target)).eval().requires_grad_(False)
    # transformers fills in what is absent with random weights.
    if missing := sorted(report["missing_keys"]):
        raise _load_failure(name, f"It has no weights for {missing[0]}.")
    if (folder := Path(source)).is_dir():
        record, weights = Model(folder.resolve().name), _folder_state(folder)
    else:
        record, weights = Model(name, _commit(name, where["revision"])), []
    identity = {
        "model": [record.name, record.revision, weights],
        "arithmetic": [target.type, dtype, torch.__version__, transformers.__version__],
    }
    return LoadedModel(network, tokenizer, record, identity)


def load_recorded(
    record: Model, given: str | Path | None, device: str, dtype: str | None
) -> LoadedModel:
    """The model that a task records, at its revision, or the one that is given in its place."""
    if given is None and record.revision is None:
        raise InputError(
            f"The task was measured on a model's folder, {quote(record.name)}. Give it as --model, "
            "or as `model` in Python."
        )
    name = record.name if given is None else str(given)
    revision = record.revision if name == record.name else None
    return load_model(name, revision=revision, device=device, dtype=dtype)


def load_tokenizer(name: str, revision: str | None = None) -> tuple[Any, Any]:
    """A model's tokenizer and its config, without the wait for its weights."""
    source, where = _located(name, revision)
    library: Any = transformers
    library.logging.disable_progress_bar()
    with _loading(name, torch.float32):
        config = library.AutoConfig.from_pretrained(source, **where)
        tokenizer = library.AutoTokenizer.from_pretrained(source, **where)
    # transformers makes up an empty vocabulary where there is none.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise _load_failure(name, "It has no tokenizer files.")
    return tokenizer, config


def longest_input(config: Any) -> float:
    """The most tokens that a model reads."""
    return getattr(config.get_text_config(), "max_position_embeddings", None) or math.inf


def name_token(tokenizer: Any, name: str) -> int:
    """The one token of a name that follows a space."""
    tokens = tokenizer.encode(f" {name}", add_special_tokens=False)
    if len(tokens) != 1:
        raise InputError(
            f"This model splits the name {quote(name)} into {len(tokens)} tokens. Use names of "
            "one, or a model with a larger vocabulary."
        )
    return int(tokens[0])


def _located(name: str, revision: str | None) -> tuple[str, Json]:
    """The arguments of `from_pretrained`."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return str(folder), {"revision": None, "trust_remote_code": False}
    if folder.is_absolute() or name.startswith("."):
        raise _load_failure(name, "There is no such folder.")
    return name, {"revision": revision or None, "trust_remote_code": False}


@contextmanager
def _loading(name: str, dtype: torch.dtype) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub, safetensors and tokenizers each raise their own kinds
        full = f"It does not fit in memory. {memory_advice(dtype)}"
        remedy = full if is_out_of_memory(error) else ""
        raise _load_failure(name, first_line(error), remedy) from error


def first_line(error: Exception) -> str:
    """As much of a library's error as a user is shown."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def float32_logits(hidden: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """The output layer's product in float32. In bfloat16, logits near 20 are 0.125 apart."""
    hidden = hidden.to(weight.device, torch.float32)
    if weight.dtype == torch.float32:
        return functional.linear(hidden, weight, bias)
    pieces = weight.split(WEIGHTS_WIDENED_AT_ONCE // weight.shape[1])
    logits = torch.cat([functional.linear(hidden, piece.float()) for piece in pieces], -1)
    return logits if bias is None else logits + bias


@contextmanager
def float32_output(network: Any, read: Callable[..., Tensor] = float32_logits) -> Iterator[None]:
    """Inside, the network's logits are computed in float32 whatever its precision, by `read`.

    What the model does to them afterwards, such as Gemma's soft cap, still applies.
    """
    layer = network.get_output_embeddings()
    usual = vars(layer).get("forward")  # accelerate wraps it in a model that spans devices
    layer.forward = partial(_read_output, layer, read)
    try:
        yield
    finally:
        del layer.forward
        if usual is not None:
            layer.forward = usual


def _read_output(layer: Any, read: Callable[..., Tensor], hidden: Tensor) -> Tensor:
    with align_module_device(layer):  # its weights may be kept on disk
        return read(hidden, layer.weight, layer.bias)


def memory_advice(dtype: torch.dtype) -> str:
    """What to try when memory runs out in this precision."""
    return f"Try {'--dtype bfloat16, or ' if dtype == torch.float32 else ''}a larger device."


def pad_left(sequences: Sequence[Sequence[int]], device: torch.device) -> dict[str, Tensor]:
    """A network's inputs for token lists of any lengths, each ending in the last column."""
    width = max(map(len, sequences))
    tokens = [[0] * (width - len(sequence)) + list(sequence) for sequence in sequences]
    lengths = torch.tensor([len(sequence) for sequence in sequences], device=device)
    positions = torch.arange(width, device=device) - (width - lengths)[:, None]
    return {
        "input_ids": torch.tensor(tokens, device=device),
        "attention_mask": (positions >= 0).long(),
        "position_ids": positions.clamp(min=0),
    }


def _spread_over_gpus(config: Any, dtype: torch.dtype) -> Json:
    """The arguments that load the model across every GPU; none if it is to have only one.

    Whole layers are placed here, since transformers would put what is left over on the disk.
    """
    gpus = range(torch.cuda.device_count())
    if len(gpus) < 2 or int(os.environ.get("WORLD_SIZE", 1)) > 1:
        return {}
    library: Any = transformers
    with torch.device("meta"):
        outline = library.AutoModelForCausalLM.from_config(config, dtype=dtype)
    size = outline.num_parameters() * dtype.itemsize
    free = [torch.cuda.mem_get_info(gpu)[0] for gpu in gpus]
    if size <= free[0] * WEIGHTS_SHARES[0]:
        return {}
    for share in WEIGHTS_SHARES:
        places = infer_auto_device_map(
            outline,
            max_memory={gpu: int(free[gpu] * share) for gpu in gpus},
            no_split_module_classes=list(outline._no_split_modules or ()),
        )
        if set(places.values()) <= set(gpus):
            return {"device_map": dict(places)}
    raise MemoryError(f"Its weights take {size / 1e9:.0f} GB, more than {len(gpus)} GPUs hold.")


def _commit(name: str, revision: str | None) -> str | None:
    """The commit that was loaded, which names its folder in the hub's cache."""
    library: Any = transformers
    path = library.utils.cached_file(name, "config.json", revision=revision, local_files_only=True)
    return Path(path).parent.name if path else revision


def _folder_state(folder: Path) -> list[Any]:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    return [[path.name, path.stat().st_size, path.stat().st_mtime_ns] for path in files]


def _load_failure(name: str, cause: str, remedy: str = "") -> InputError:
    if Path(name).expanduser().is_dir():
        usual = "The folder must hold a model and a tokenizer, as save_pretrained writes them."
    else:
        usual = (
            "Check the name, the revision and the network; a gated model needs `hf auth login`. "
            "Or download it elsewhere and give its folder as --model."
        )
    return InputError(f"The model {quote(name, 200)} can't be loaded.", [cause, remedy or usual])


def rows_that_fit(device: torch.device, bytes_per_row: int, enough_for_cpu: int) -> int:
    """As many rows as memory holds, up to the number beyond which nothing gets faster.

    A power of two, so that a small change in free memory does not change a run's rounding.
    """
    if device.type == "cuda":
        free = torch.cuda.mem_get_info(device)[0]
    else:
        free = psutil.virtual_memory().available  # Apple's GPU shares it
    enough = enough_for_cpu * (1 if device.type == "cpu" else GPU_FACTOR)
    fitting = max(1, int(free * BATCH_SHARE / bytes_per_row))
    return min(enough, 1 << (fitting.bit_length() - 1))
