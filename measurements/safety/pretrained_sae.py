"""Finding a pretrained SAE, and checking that it was made for the place where it is to read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...scoring.errors import InputError, quote
from ..models import first_line
from .sae import SparseAutoencoder
from .sae_formats import SAELENS_CONFIG, TORCH_CONFIG, WEIGHT_FILES, read_sae
from .settings import ModelTaskConfig

# TransformerLens's names for the residual stream, and the names of transformers' blocks.
_RESIDUAL = re.compile(r"blocks\.(\d+)\.hook_resid_(pre|post)|(?:\w+\.)*(?:layers|h)\.(\d+)")


@dataclass(frozen=True)
class PretrainedSae:
    autoencoder: SparseAutoencoder
    source: str
    layer: int
    model_name: str | None  # where its files say

    def check(self, model: str, width: int, layers: Sequence[int], *, other_model: bool) -> None:
        if self.layer not in layers:
            raise InputError(f"sae_layer is {self.layer}, not among the layers read: {layers}.")
        if (reads := len(self.autoencoder.code.encoder)) != width:
            raise InputError(
                f"The SAE reads {reads:,} numbers, but the residual stream "
                f"of {model} has {width:,}. Use an SAE made for this model."
            )
        if self.model_name and _plain(self.model_name) != _plain(model) and not other_model:
            raise InputError(
                f"The SAE was made for {quote(self.model_name)}, not {quote(model)}. To use it all "
                "the same, as on its base model's chat version, set sae_other_model."
            )


def open_sae(config: ModelTaskConfig) -> PretrainedSae:
    hub = config.sae_repository
    path = _fetch(hub, config.sae, config.sae_revision) if hub else Path(config.sae).expanduser()
    autoencoder, declared = read_sae(path)
    layer = config.sae_layer
    if site := declared.get("hook_name") or declared.get("hook_point"):
        if not (found := _RESIDUAL.fullmatch(str(site))):
            raise InputError(f"The SAE reads {quote(site)}. Use one for the residual stream.")
        own = int(found[1] or found[3]) + (found[2] != "pre")
        if layer not in (0, own):
            raise InputError(
                f"sae_layer is {layer}, but the SAE reads {quote(site)}, which is layer {own} when "
                "the first block's output is 1. Drop sae_layer."
            )
        layer = own
    elif not layer:
        raise InputError("The SAE's files name no layer. Set sae_layer: its block's index, plus 1.")
    source = f"{hub}/{config.sae}" if hub else path.name
    return PretrainedSae(autoencoder, source, layer, declared.get("model_name"))


def _fetch(repository: str, name: str, revision: str) -> Path:
    """Download one SAE of a Hugging Face repository, a folder or a file, into the hub's cache."""
    from huggingface_hub import snapshot_download

    is_file = name.endswith((".pt", ".npz", ".safetensors"))
    folder, weights = (Path(name).parent, [Path(name).name]) if is_file else (name, WEIGHT_FILES)
    wanted = [Path(folder, file).as_posix() for file in (*weights, SAELENS_CONFIG, TORCH_CONFIG)]
    try:
        saved = snapshot_download(repository, revision=revision or None, allow_patterns=wanted)
    except Exception as error:  # the hub's client raises many kinds
        remedy = "Or download it elsewhere, set `sae:` to its folder and drop `sae_repository:`."
        problems = [first_line(error), remedy]
        raise InputError(f"{quote(repository)} can't be fetched.", problems) from None
    return Path(saved) / name


def _plain(model: object) -> str:
    """Without its publisher or punctuation. TransformerLens calls gpt2 gpt2-small."""
    return re.sub(r"[\W_]", "", str(model).rpartition("/")[2].lower()).replace("gpt2small", "gpt2")
