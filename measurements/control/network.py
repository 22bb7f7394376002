"""The small transformer in torch: training it, and the gradients that its oracle needs."""

from collections.abc import Sequence

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional

from ...scoring.tasks.control.contract import State
from ...scoring.tasks.control.system import BINARY_INPUTS, nuisance_slopes, value_slopes
from ...scoring.tasks.control.transformer import HEADS, tokens
from .baselines import ridge

WIDTH = 32
MLP_WIDTH = 96
TARGET_NOISE = 0.02
FEATURE_LOSS_SHARE = 0.05
BATCH = 256

TOKENS = torch.tensor([tokens(*features) for features in BINARY_INPUTS.values()])  # (input, 4)
FEATURES = torch.tensor([(x1, x2, x1 * x2) for x1, x2 in BINARY_INPUTS.values()]).float()


class TrainedBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.out = (
            nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(4)
        )
        self.up, self.down = nn.Linear(WIDTH, MLP_WIDTH), nn.Linear(MLP_WIDTH, WIDTH)

    def forward(self, residual: Tensor) -> Tensor:  # (batch, position, width)
        normed = self.attention_norm(residual)
        query, key, value = (
            project(normed).unflatten(-1, (HEADS, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        mixed = functional.scaled_dot_product_attention(query, key, value)
        residual = residual + self.out(mixed.transpose(1, 2).flatten(2))
        output: Tensor = residual + self.down(functional.gelu(self.up(self.mlp_norm(residual))))
        return output


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(6, WIDTH)
        self.positions = nn.Parameter(0.02 * torch.randn(4, WIDTH))
        self.blocks = nn.ModuleList([TrainedBlock(), TrainedBlock()])
        self.final_norm = nn.LayerNorm(WIDTH)
        self.target, self.features = nn.Linear(WIDTH, 1), nn.Linear(WIDTH, 3)
        self.nuisance = nn.Linear(WIDTH, 1)  # a probe, fitted after training

    def forward(self, batch: Tensor, states: Tensor | None = None) -> Tensor:
        """The last position's final residual; `states` replace it after the first block."""
        residual = self.blocks[0](self.embedding(batch) + self.positions)
        if states is not None:
            residual = torch.cat([residual[:, :-1], states[:, None]], dim=1)
        final: Tensor = self.final_norm(self.blocks[1](residual))[:, -1]
        return final

    def gradients(self, inputs: Sequence[str], states: Sequence[State]) -> list[State]:
        batch = torch.tensor([tokens(*BINARY_INPUTS[name]) for name in inputs])
        at = torch.tensor(states, dtype=self.positions.dtype, requires_grad=True)
        (slopes,) = torch.autograd.grad(self.target(self(batch, at)).sum(), at)
        return [tuple(row) for row in slopes.tolist()]

    def to_bytes(self) -> bytes:
        return save({name: tensor.half() for name, tensor in self.state_dict().items()})


def train(interaction: float, seed: int, inputs: Tensor, steps: int) -> Network:
    """Fit the noisy value on rows that `inputs` gives as positions in BINARY_INPUTS.

    The weights come back rounded to float16, as they are shipped, but held as float64.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = Network()
        targets = FEATURES[inputs] @ torch.tensor(value_slopes(interaction))
        targets += TARGET_NOISE * torch.randn(len(inputs))
        optimizer = torch.optim.AdamW(network.parameters(), lr=1e-3, weight_decay=1e-4)
        for _ in range(steps):
            rows = torch.randint(len(inputs), (BATCH,))
            final = network(TOKENS)[inputs[rows]]  # only four inputs differ, so each runs once
            loss = functional.mse_loss(network.target(final)[:, 0], targets[rows])
            decoding = functional.binary_cross_entropy_with_logits(
                network.features(final), FEATURES[inputs[rows]]
            )
            optimizer.zero_grad()
            torch.autograd.backward(loss + FEATURE_LOSS_SHARE * decoding)
            optimizer.step()
    network.requires_grad_(False).double()
    nuisance = FEATURES.double().numpy() @ nuisance_slopes(0)
    probe = ridge(network(TOKENS).numpy(), nuisance, np.full(4, len(inputs) / 4), 1e-4)
    network.nuisance.weight.copy_(torch.from_numpy(probe.slopes))
    network.nuisance.bias.fill_(probe.intercept)
    return network.half().double()
