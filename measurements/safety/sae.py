"""A sparse autoencoder, and training a small one."""

from dataclasses import dataclass

import numpy as np
import torch

from ...scoring.storage.files import Json
from ..ridge import Array
from .recipes import SparseCode


@dataclass(frozen=True)
class SparseAutoencoder:
    code: SparseCode
    decoder: Array  # [features, width]
    decoder_bias: Array

    def decode(self, features: Array) -> Array:
        residuals: Array = features @ self.decoder + self.decoder_bias
        return residuals

    def quality(self, residuals: Array) -> Json:
        """How well it reconstructs these rows. Predicting their mean would explain 0."""
        features = self.code(residuals)
        error = np.sum((self.decode(features) - residuals) ** 2)
        variance = np.sum((residuals - residuals.mean(0)) ** 2)
        return {
            "variance_explained": 1 - float(error / variance) if variance else None,
            "features": features.shape[1],
            "features_used": int(features.any(axis=0).sum()),
            "active_a_case": float((features > 0).sum(axis=1).mean()),
        }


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
    code = SparseCode(reads, shifts - mean @ reads, top_k=top_k)
    return SparseAutoencoder(code, writes * scale, mean)
