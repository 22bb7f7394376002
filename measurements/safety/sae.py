"""Sparse autoencoders: reading SAELens and Gemma Scope files, and training a small one."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from ...scoring.errors import InputError, quote
from ...scoring.files import Json, read_json_object
from ..ridge import Array

SAELENS_FILES = ("cfg.json", "sae_weights.safetensors")
GEMMA_SCOPE_FILE = "params.npz"


@dataclass(frozen=True)
class SparseAutoencoder:
    """A feature is on where it passes its threshold and, with `top_k`, is among the k largest."""

    encoder: Array  # [width, features]
    encoder_bias: Array
    decoder: Array  # [features, width]
    decoder_bias: Array
    threshold: Array | float = 0.0
    top_k: int | None = None

    def encode(self, residuals: Array) -> Array:
        drive = residuals @ self.encoder + self.encoder_bias
        on = drive > np.maximum(self.threshold, 0)
        if self.top_k:
            on &= drive >= np.partition(drive, -self.top_k)[:, [-self.top_k]]
        return np.where(on, drive, 0.0)

    def decode(self, features: Array) -> Array:
        residuals: Array = features @ self.decoder + self.decoder_bias
        return residuals

    def quality(self, residuals: Array) -> Json:
        """How well it reconstructs these rows. Predicting their mean would explain 0."""
        features = self.encode(residuals)
        error = np.sum((self.decode(features) - residuals) ** 2)
        return {
            "variance_explained": 1 - float(error / np.sum((residuals - residuals.mean(0)) ** 2)),
            "features": features.shape[1],
            "features_used": int(features.any(axis=0).sum()),
            "active_a_case": float((features > 0).sum(axis=1).mean()),
        }


def read_sae(path: Path) -> SparseAutoencoder:
    """A SAELens folder, or a Gemma Scope params.npz (or its folder)."""
    archive = path if path.is_file() else path / GEMMA_SCOPE_FILE
    try:
        if archive.is_file():
            with np.load(archive) as stored:
                settings = {"architecture": "jumprelu", "apply_b_dec_to_input": False}
                return _assemble(dict(stored), settings, path)
        config, weights = (path / name for name in SAELENS_FILES)
        if config.is_file() and weights.is_file():
            arrays = {name: value.float().numpy() for name, value in load_file(weights).items()}
            return _assemble(arrays, read_json_object(config), path)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"The SAE at {path} lacks {error}.") from None
    except (OSError, ValueError, TypeError, EOFError, SafetensorError, zipfile.BadZipFile):
        raise InputError(f"The SAE at {path} is damaged. Download it again.") from None
    raise InputError(
        f"{path} holds no SAE. It needs {' and '.join(SAELENS_FILES)} (SAELens), "
        f"or {GEMMA_SCOPE_FILE} (Gemma Scope)."
    )


def fetch_sae(repository: str, folder: str) -> Path:
    """Download one SAE of a Hugging Face repository into the hub's cache."""
    from huggingface_hub import snapshot_download

    wanted = [Path(folder, name).as_posix() for name in (*SAELENS_FILES, GEMMA_SCOPE_FILE)]
    try:
        return Path(snapshot_download(repository, allow_patterns=wanted)) / folder
    except Exception as error:  # the hub's client raises many kinds
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        remedy = "Or download it elsewhere, set `sae:` to its folder and drop `sae_repository:`."
        raise InputError(f"{quote(repository)} can't be fetched.", [cause, remedy]) from None


def _assemble(arrays: dict[str, Array], config: Json, path: Path) -> SparseAutoencoder:
    architecture = config.get("architecture", "standard")
    # Before SAELens 6, top-k was the activation function of a standard SAE.
    top_k = config.get("k")
    if top_k is None and isinstance(arguments := config.get("activation_fn_kwargs"), dict):
        top_k = arguments.get("k")
    activation = config.get("activation_fn_str", config.get("activation_fn", "relu"))
    unsupported = {
        f"architecture {architecture}": architecture not in ("standard", "jumprelu", "topk"),
        f"activation {activation}": activation not in ("relu", "topk"),
        "normalize_activations": config.get("normalize_activations") not in (None, False, "none"),
        "a scaling factor": any("scaling" in key and np.any(v != 1) for key, v in arrays.items()),
    }
    if found := [what for what, present in unsupported.items() if present]:
        raise InputError(
            f"The SAE at {path} uses {found[0]}, which can't be read. Use a standard, JumpReLU or "
            "top-k SAE whose scaling is folded into its weights."
        )
    if "topk" in (architecture, activation) and top_k is None:
        raise KeyError("k")
    encoder, bias, decoder, offset = (arrays[key] for key in ("W_enc", "b_enc", "W_dec", "b_dec"))
    threshold = arrays["threshold"] if architecture == "jumprelu" else np.zeros_like(bias)
    shape = (*offset.shape, *bias.shape)
    if encoder.shape != shape or decoder.shape != shape[::-1] or threshold.shape != bias.shape:
        raise InputError(f"The SAE at {path} has arrays whose shapes don't fit together.")
    if top_k is not None and top_k not in range(1, bias.size + 1):
        raise InputError(
            f"The SAE at {path} has k {quote(top_k)}; it must be a whole number from 1 to "
            f"{bias.size:,}, its number of features."
        )
    if _switch(config, "apply_b_dec_to_input", path, default=True):
        bias = bias - offset @ encoder
    if _switch(config, "rescale_acts_by_decoder_norm", path, default=False):
        norms = np.linalg.norm(decoder, axis=1)
        encoder, bias, decoder = encoder * norms, bias * norms, decoder / norms[:, None]
    return SparseAutoencoder(encoder, bias, decoder, offset, threshold, top_k and int(top_k))


def _switch(config: Json, key: str, path: Path, *, default: bool) -> bool:
    value = config.get(key, default)
    if value not in (True, False, None):
        raise InputError(f"The SAE at {path} has {key} {quote(value)}; it must be true or false.")
    return bool(value)


def train_sae(
    residuals: Array, *, features: int, top_k: int, steps: int, seed: int = 0
) -> SparseAutoencoder:
    """A top-k autoencoder, trained with Adam on centred rows. It never sees a label."""
    mean = residuals.mean(axis=0)
    scale = float(np.sqrt(np.sum((residuals - mean) ** 2, axis=1).mean())) or 1.0
    rows = torch.tensor((residuals - mean) / scale, dtype=torch.float32)
    generator = torch.Generator().manual_seed(seed)
    # Starting from rows of the data, not from noise, leaves few features dead.
    start = rows[torch.randint(len(rows), (features,), generator=generator)]
    start += 0.01 * torch.randn(start.shape, generator=generator)
    decoder = torch.nn.functional.normalize(start, dim=1)
    encoder, bias = (decoder.T / top_k).contiguous(), torch.zeros(features)
    optimizer = torch.optim.Adam([p.requires_grad_() for p in (encoder, bias, decoder)], lr=2e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, total_iters=steps)
    for _ in range(steps):
        batch = rows[torch.randint(len(rows), (128,), generator=generator)]
        drive = batch @ encoder + bias
        values, places = drive.topk(top_k)
        active = torch.zeros_like(drive).scatter(1, places, values.relu())
        optimizer.zero_grad()
        (active @ decoder - batch).square().sum(dim=1).mean().backward()
        optimizer.step()
        schedule.step()
    reads, shifts, writes = (p.detach().double().numpy() for p in (encoder, bias, decoder))
    reads = reads / scale
    return SparseAutoencoder(reads, shifts - mean @ reads, writes * scale, mean, top_k=top_k)
