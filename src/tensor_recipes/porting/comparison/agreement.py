"""When two results count as the same."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensor_recipes.frameworks.common.runtime import Array
from tensor_recipes.porting.nesting import leaves

# Allowed error as a share of the peak. Rounding in float32 stays about ten times below its figure.
TOLERANCES = {"float32": 3e-5, "float16": 4e-3, "bfloat16": 3e-2}
# Values this far below a layer's input are what rounding leaves of a sum that cancels.
RESIDUE = 1e-6
MASK = -1000
_FAR_BELOW = 30
_CHUNK = 1 << 16  # Differences are taken in pieces that stay in the processor's cache.


@dataclass(frozen=True)
class Deviation:
    error: float
    # How the two differ, when it is not by an amount; and whether their shapes do.
    how: str = ""
    in_form: bool = False
    peak: float = 0


def deviation(expected: Array, actual: Array, floor: float = 0) -> Deviation:
    """The largest error as a share of the peak. Two arrays below `floor` both count as zero."""
    if expected.shape != actual.shape:
        how = f"shape {actual.shape} where the reference has {expected.shape}"
        return Deviation(math.inf, how, in_form=True)
    if expected.dtype.kind not in "fc" and actual.dtype.kind not in "fc":
        return Deviation(0 if np.array_equal(expected, actual) else math.inf)
    if identical(expected, actual):
        return Deviation(0)
    with np.errstate(all="ignore"):
        if expected.dtype == actual.dtype == np.float32:
            gap, low, high = _extremes(expected.reshape(-1), actual.reshape(-1))
            if math.isfinite(gap) and low > MASK and max(high, -low) > floor:
                return Deviation(gap / max(high, -low), peak=max(high, -low))
        return _in_general(expected, actual, floor)


def identical(one: Array, other: Array) -> bool:
    if one.shape != other.shape:
        return False
    # A look at the first few values usually saves reading all of them twice.
    may_be = one.size < _CHUNK // 8 or (one.flat[:64] == other.flat[:64]).all()
    return bool(may_be and (one == other).all())


def gap_and_peak(expected: Array, actual: Array) -> tuple[float, float]:
    """The largest error, and the largest absolute value expected."""
    if not expected.size:
        return 0, 0
    with np.errstate(all="ignore"):
        gap, low, high = _extremes(*(x.ravel() for x in np.broadcast_arrays(expected, actual)))
    return gap, max(high, -low)


def error_of_small_parts(expected: Array, actual: Array) -> float:
    """The error in the rows, columns or channels far below the peak, against their own peak.

    Scores beside box coordinates are such a part.
    """
    sizes, errors = abs(expected), abs(expected - actual)
    usable = np.isfinite(errors) & (expected > MASK)
    sizes, errors, worst = np.where(usable, sizes, 0), np.where(usable, errors, 0), 0.0
    for axis in range(expected.ndim):
        others = tuple(other for other in range(expected.ndim) if other != axis)
        peaks, gaps = sizes.max(others), errors.max(others)
        scale = peak = float(peaks.max())
        while scale > 1 and (small := peaks < scale / _FAR_BELOW).any():
            scale = float(peaks[small].max())
            # A few values may be small by chance, with the rounding error of the large ones.
            is_chance = small.sum() * expected.size < 4 * len(peaks)
            least = max(peak / _FAR_BELOW * is_chance, 1)
            worst = max(worst, float(gaps[small].max()) / max(3 * scale, least))
    return worst


def apart_from_masks(expected: Array, actual: Array) -> Deviation:
    """Compare the scores for a softmax, to which -1e4, -1e9 and -inf are all one."""
    if expected.shape != actual.shape:
        return deviation(expected, actual)
    masked = (expected <= MASK) & (actual <= MASK)
    return deviation(np.where(masked, 0, expected), np.where(masked, 0, actual))


def residue_of(inputs: Any) -> float:
    """The size below which a layer's result cannot be told from zero."""
    arrays = [leaf for leaf in leaves(inputs).values() if isinstance(leaf, np.ndarray)]
    peaks = [np.nan_to_num(abs(a)).max() for a in arrays if a.size and a.dtype.kind == "f"]
    return RESIDUE * float(min([*peaks, 1]))


def _extremes(expected: Array, actual: Array) -> tuple[float, float, float]:
    found = []
    for start in range(0, expected.size, _CHUNK):
        piece = expected[start : start + _CHUNK]
        gaps = piece - actual[start : start + _CHUNK]
        found.append((gaps.max(), -gaps.min(), -piece.min(), piece.max()))
    above, below, depth, high = np.max(found, axis=0).tolist()
    return max(above, below), -depth, high


def _in_general(expected: Array, actual: Array, floor: float) -> Deviation:
    wide = np.result_type(expected, actual, np.float64)
    expected, actual = expected.astype(wide), actual.astype(wide)
    finite = np.isfinite(expected)
    if not np.isfinite(actual[finite]).all():
        return Deviation(math.inf, "NaN or infinity where the reference has numbers")
    if not np.array_equal(expected[~finite], actual[~finite], equal_nan=True):
        return Deviation(math.inf, "other values where the reference has NaN or infinity")
    expected, actual = expected[finite], actual[finite]
    sizes = abs(expected)
    if max(sizes.max(initial=0), abs(actual).max(initial=0)) <= floor:
        return Deviation(0)
    # An attention mask of -1e9 must not set the scale for the scores beside it.
    low, high = expected.real.min(), expected.real.max()
    ordinary = sizes[expected.real > low / 2] if low <= MASK and high < -low / 100 else sizes
    scale = np.maximum(sizes, max(ordinary.max(initial=0), np.finfo(np.float64).tiny))
    return Deviation(float((abs(expected - actual) / scale).max()), peak=float(scale.min()))
