"""Which masks an observer may fit on, and which it is asked about. No measurement is consulted."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...scoring.errors import InputError
from ...scoring.storage.files import sha256
from ..ablation.edits import Masks, all_masks, from_bits

# After the singles and pairs, the copy protocol measures one mask of each of these sizes.
COPY_HEADS = 8
COPY_SIZES = (8, 3, 7, 4, 5, 6)
# The limits of a plan that is drawn at random.
MOST_MEASUREMENTS, MOST_QUERIES, LARGEST_POOL = 160, 320, 8


@dataclass(frozen=True)
class MaskPlan:
    """Masks are rows of `all_masks`: numbers whose least significant bit is the first component."""

    components: int
    calibration: tuple[int, ...]  # in order; a measurement budget is a prefix
    pools: tuple[tuple[int, ...], ...]

    @property
    def queries(self) -> list[int]:
        return [mask for pool in self.pools for mask in pool]

    def switches(self, masks: Sequence[int]) -> Masks:
        """The masks as the engine takes them."""
        return from_bits(map(self.bits, masks))

    def bits(self, mask: int) -> str:
        """The mask as tables write it, with the first component leftmost."""
        return f"{mask:0{self.components}b}"[::-1]

    def mask_id(self, mask: int) -> str:
        """The original benchmark's ID for the same bits."""
        text = json.dumps({"mask_bits": self.bits(mask)}, separators=(",", ":"))
        return f"mask_{sha256(text.encode())[:16]}"


def random_plan(components: int, seed: int) -> MaskPlan:
    """Calibration is the empty mask, the single components, then uniform draws, up to half of all
    masks. Further draws form the pools, which are smaller where that gives more of them."""
    first = [0, *(1 << place for place in range(components))]
    measurements = max(len(first), min(MOST_MEASUREMENTS, 2**components // 2))
    wanted = min(2**components, MOST_MEASUREMENTS + MOST_QUERIES)
    drawn = np.random.default_rng(seed).choice(2**components, wanted, replace=False).tolist()
    order = [*first, *(mask for mask in drawn if mask not in first)][:wanted]
    size = min(LARGEST_POOL, max(2, (len(order) - measurements) // LARGEST_POOL))
    return _in_order(components, order, measurements, size)


def _in_order(components: int, order: Sequence[int], measurements: int, size: int) -> MaskPlan:
    """The first masks calibrate, and the rest form pools of this size."""
    pools = (tuple(order[at : at + size]) for at in range(measurements, len(order), size))
    return MaskPlan(components, tuple(order[:measurements]), tuple(pools))


def budgets_of(plan: MaskPlan) -> list[int]:
    """An eighth, a quarter, half and all of the calibration masks, if that covers the singles."""
    budgets = (len(plan.calibration) // part for part in (8, 4, 2, 1))
    return [budget for budget in budgets if budget > plan.components]


def ioi_plan(
    is_name_mover: Sequence[bool], measurements: int, pools: int, sizes: Sequence[int], seed: int
) -> MaskPlan:
    """Each pool has a mask of each of `sizes` with at most one name mover off, and one with more.

    Calibration is the empty mask, the single heads, then uniform draws from what is left: picks
    that were optimal for one observer's basis would favour that observer.
    """
    random = np.random.default_rng(seed)
    masks = all_masks(len(is_name_mover))
    first = [0, *(1 << head for head in range(len(is_name_mover)))]
    size, many = masks.sum(axis=1), masks[:, list(is_name_mover)].sum(axis=1) >= 2
    columns = []
    for stratum in (~many, many):
        for wanted in sorted(set(sizes)):
            free = np.setdiff1d(np.flatnonzero(stratum & (size == wanted)), first)
            needed = pools * sizes.count(wanted)
            if len(free) < needed:
                raise InputError(
                    f"The pools need {needed} masks of {wanted} heads in each stratum, and one has "
                    f"only {len(free)}. Lower `pools`, or change `pool_sizes`."
                )
            columns.append(random.choice(free, needed, replace=False).reshape(pools, -1))
    pooled = np.hstack(columns)
    rest = random.permutation(np.setdiff1d(np.arange(len(masks)), [*first, *pooled.flat]))
    if measurements > len(first) + len(rest):
        raise InputError(
            f"Only {len(first) + len(rest)} masks are outside the pools. Lower `budgets`."
        )
    calibration = [*first, *rest.tolist()][:measurements]
    return MaskPlan(len(is_name_mover), tuple(calibration), tuple(map(tuple, pooled.tolist())))


def copy_plan(seed: int) -> MaskPlan:
    """Half the masks calibrate: empty, singles, pairs, one of each larger size, then at random.
    The other half form the pools."""
    shuffled: list[int] = np.random.default_rng(seed).permutation(2**COPY_HEADS).tolist()
    singles = [1 << head for head in range(COPY_HEADS)]
    first = [0, *singles, *(one | other for one, other in combinations(singles, 2))]
    first += [next(mask for mask in shuffled if mask.bit_count() == size) for size in COPY_SIZES]
    order = first + [mask for mask in shuffled if mask not in first]
    return _in_order(COPY_HEADS, order, len(order) // 2, LARGEST_POOL)
