"""The one place where a sentence gets its caveat from an interval."""

from ..scoring.core.uncertainty import sign
from ..scoring.tasks.results import DecisionFigures, Ends, Row

UNCONFIRMED = ", though the gap could be due to chance"


def caveat(difference: Ends) -> str:
    """What must follow a claim that two things differ, given the interval of their difference."""
    if difference is None:
        return ", on point estimates alone"
    return "" if sign(difference) else UNCONFIRMED


def unpaired_caveat(first: Ends, second: Ends) -> str:
    """The same for two figures that were not resampled together."""
    difference = unpaired(first, second)
    overlap = difference is not None and not sign(difference)
    return ", though their intervals overlap" if overlap else caveat(difference)


def loss_caveat(first: Row[DecisionFigures], second: Row[DecisionFigures]) -> str:
    """What must follow a claim that one row loses less, or more, than another."""
    if second.observer in first.minus:
        return caveat(first.minus[second.observer].loss)
    return unpaired_caveat(first.decision.loss_interval, second.decision.loss_interval)


def loss_difference(first: Row[DecisionFigures], second: Row[DecisionFigures]) -> Ends:
    """The interval of one row's loss minus another's: the paired one, where the board has it."""
    if second.observer in first.minus:
        return first.minus[second.observer].loss
    if first.observer in second.minus and (turned := second.minus[first.observer].loss):
        return -turned[1], -turned[0]
    return unpaired(first.decision.loss_interval, second.decision.loss_interval)


def unpaired(first: Ends, second: Ends) -> Ends:
    """A cautious interval for a difference: it holds zero whenever the two intervals meet."""
    return (first[0] - second[1], first[1] - second[0]) if first and second else None
