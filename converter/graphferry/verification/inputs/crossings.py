"""Find where a measured quantity crosses a bound, knowing nothing of the function between."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

Measure = Callable[[float], float | None]  # None where it has no value; expected to remember its answers
_STEPS = 40
_CLOSE = 1e-5


def _narrowed(gap: Measure, low: float, high: float, whole: bool) -> tuple[float, float]:
    """Secant steps settle a linear function at once, and the halving between them settles any other."""
    for step in range(_STEPS):
        at_low, at_high = gap(low) or 0.0, gap(high) or 0.0
        if high - low <= (1 if whole else _CLOSE * max(abs(low), abs(high), _CLOSE)):
            break
        middle = low + (high - low) * (0.5 if step % 2 else at_low / (at_low - at_high))
        middle = min(max(round(middle), low + 1), high - 1) if whole else middle
        if (at_middle := gap(middle)) is None:
            break
        beside = middle + (1 if whole else _CLOSE / 2 * max(abs(middle), _CLOSE)) * (
            1 if (at_middle > 0) == (at_low > 0) else -1
        )
        for point in (middle, beside) if step % 2 == 0 else (middle,):
            if low < point < high and (at_point := gap(point)) is not None:
                low, high = (point, high) if (at_point > 0) == (at_low > 0) else (low, point)
    return low, high


def _into_the_dip(gap: Measure, known: list[tuple[float, float]], whole: bool) -> list[float]:
    """A narrow window, as of abs(x - 50) < 2, lies beside the point that came closest."""
    best = min(range(len(known)), key=lambda i: abs(known[i][1]))
    if not 0 < best < len(known) - 1 or abs(known[best][1]) >= min(abs(known[best + i][1]) for i in (-1, 1)):
        return []
    low, high, sign = known[best - 1][0], known[best + 1][0], 1 if known[best][1] > 0 else -1
    for _ in range(_STEPS // 2):
        thirds = [low + (high - low) * share for share in (0.45, 0.55)]
        first, second = map(round, thirds) if whole else thirds
        at_first, at_second = gap(first), gap(second)
        if at_first is None or at_second is None or first == second:
            break
        if min(sign * at_first, sign * at_second) < 0:
            return [first, second]
        low, high = (low, second) if sign * at_first < sign * at_second else (first, high)
    return []


def crossings(measure: Measure, bound: float, points: Sequence[float], *, whole: bool) -> list[tuple[float, float]]:
    """Narrow intervals with the bound between their ends: the two nearest to 0 that `points` lead to."""

    def gap(point: float) -> float | None:
        return None if (value := measure(point)) is None else value - bound

    def gaps(among: Sequence[float]) -> list[tuple[float, float]]:
        return [(point, value) for point in sorted(among) if (value := gap(point)) is not None]

    known = gaps(points)
    if known and len({value > 0 for _, value in known}) == 1:
        known = gaps([*points, *_into_the_dip(gap, known, whole)])
    spans = [(low, high) for (low, a), (high, b) in pairwise(known) if (a > 0) != (b > 0)]
    return [_narrowed(gap, *span, whole) for span in sorted(spans, key=lambda span: abs(sum(span)))[:2]]
