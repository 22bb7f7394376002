"""The small trained transformer, run from its shipped weights with no tensor library.

Two pre-norm blocks with no causal mask read four tokens. The state is the last position's residual
after the first block; reading it reruns the second block, the final norm and the heads.
"""

import json
import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...storage.files import Json
from .contract import State
from .system import BINARY_INPUTS, TrueReading, dot, moved

HEADS = 4
NORM_EPSILON = 1e-5

Vector = Sequence[float]
# Every tensor is a list of rows; a vector has one.
Weights = Mapping[str, Sequence[Vector]]


def tokens(x1: int, x2: int) -> tuple[int, ...]:
    return (0, 1 + x1, 3 + x2, 5)


def read_weights(data: bytes) -> Weights:
    """Read a safetensors file of float16 vectors and matrices."""
    (header_size,) = struct.unpack_from("<Q", data)
    weights = {}
    for name, tensor in json.loads(data[8 : 8 + header_size]).items():
        count, width = math.prod(tensor["shape"]), tensor["shape"][-1]
        flat = struct.unpack_from(f"<{count}e", data, 8 + header_size + tensor["data_offsets"][0])
        weights[name] = [flat[start : start + width] for start in range(0, count, width)]
    return weights


@dataclass(frozen=True)
class _Attended:
    """What one position offers to attention."""

    key: Vector
    value: Vector


@dataclass(frozen=True)
class _Prefix:
    """The work that an input's edits all share."""

    state: State
    others: Sequence[_Attended]  # the first three positions, as the second block sees them
    nuisance: float


class TransformerSystem:
    def __init__(self, weights: Weights, rows: Sequence[Json] = ()) -> None:
        self._weights = weights
        self._rows = rows
        self._prefixes: dict[str, _Prefix] = {}

    def measurements(self) -> list[Json]:
        return [dict(row) for row in self._rows]

    def start(self, inputs: Sequence[str]) -> list[State]:
        return [self._prefix(name).state for name in inputs]

    def read(self, inputs: Sequence[str], states: Sequence[State]) -> list[TrueReading]:
        readings = []
        for prefix, state in zip(map(self._prefix, inputs), states, strict=True):
            value, nuisance = self._finish(state, prefix.others)
            readings.append(TrueReading(value, abs(nuisance - prefix.nuisance)))
        return readings

    def _prefix(self, name: str) -> _Prefix:
        if name not in self._prefixes:
            embedded = [
                moved(tuple(self._weights["embedding.weight"][token]), position, 1)
                for token, position in zip(
                    tokens(*BINARY_INPUTS[name]), self._weights["positions"], strict=True
                )
            ]
            attended = [self._offer("blocks.0", residual) for residual in embedded]
            *earlier, state = (self._block("blocks.0", residual, attended) for residual in embedded)
            others = [self._offer("blocks.1", residual) for residual in earlier]
            self._prefixes[name] = _Prefix(state, others, self._finish(state, others)[1])
        return self._prefixes[name]

    def _finish(self, state: State, others: Sequence[_Attended]) -> tuple[float, float]:
        last = self._block("blocks.1", state, [*others, self._offer("blocks.1", state)])
        final = self._norm("final_norm", last)
        return self._linear("target", final)[0], self._linear("nuisance", final)[0]

    def _offer(self, block: str, residual: State) -> _Attended:
        normed = self._norm(f"{block}.attention_norm", residual)
        return _Attended(
            self._linear(f"{block}.key", normed), self._linear(f"{block}.value", normed)
        )

    def _block(self, block: str, residual: State, attended: Sequence[_Attended]) -> State:
        query = self._linear(f"{block}.query", self._norm(f"{block}.attention_norm", residual))
        residual = moved(residual, self._linear(f"{block}.out", _attend(query, attended)), 1)
        hidden = self._linear(f"{block}.up", self._norm(f"{block}.mlp_norm", residual))
        activated = [unit * (1 + math.erf(unit / math.sqrt(2))) / 2 for unit in hidden]
        return moved(residual, self._linear(f"{block}.down", activated), 1)

    def _linear(self, name: str, vector: Vector) -> Vector:
        product = tuple(dot(row, vector) for row in self._weights[f"{name}.weight"])
        bias = self._weights.get(f"{name}.bias")
        return moved(product, bias[0], 1) if bias else product

    def _norm(self, name: str, vector: Vector) -> Vector:
        mean = math.fsum(vector) / len(vector)
        centred = [number - mean for number in vector]
        spread = math.sqrt(dot(centred, centred) / len(vector) + NORM_EPSILON)
        (scales,), (shifts,) = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return [
            number / spread * scale + shift
            for number, scale, shift in zip(centred, scales, shifts, strict=True)
        ]


def _attend(query: Vector, attended: Sequence[_Attended]) -> Vector:
    size = len(query) // HEADS
    mixed: list[float] = []
    for start in range(0, len(query), size):
        head = slice(start, start + size)
        scores = [dot(query[head], offer.key[head]) / math.sqrt(size) for offer in attended]
        shares = [math.exp(score - max(scores)) for score in scores]
        total = math.fsum(shares)
        columns = zip(*(offer.value[head] for offer in attended), strict=True)
        mixed += [dot(shares, column) / total for column in columns]
    return mixed
