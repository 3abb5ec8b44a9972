"""PSO-MDBN's choice of a wavelet denoiser for each variable, by an orthogonal trial of 9 runs in place of 81."""

import math
from collections.abc import Callable

import numpy as np
import pywt

from gateway.forecast.inputs.series import Array
from gateway.forecast.published.denoising import Denoiser, Shrinkage

WAVELETS = ("haar", "db2", "sym3")
LEVELS = (1, 2, 3)
SHRINKAGES: tuple[Shrinkage, ...] = ("soft", "hard", "garrote")
# Thresholds in standard deviations of the noise, from the window's length and the level (1 is the finest).
RULES: dict[str, Callable[[int, int], float]] = {
    "universal": lambda length, level: math.sqrt(2 * math.log(length)),
    "minimax": lambda length, level: 0.3936 + 0.1829 * math.log2(length),
    "by level": lambda length, level: math.sqrt(2 * math.log(length)) / math.log(level + 1),
}
# Taguchi's L9: for any two factors, every pair of settings meets exactly once.
L9 = np.array([(a, b, (a + b) % 3, (2 * a + b) % 3) for a in range(3) for b in range(3)])


def denoiser(length: int, wavelet: str, levels: int, rule: str, shrinkage: Shrinkage) -> Denoiser:
    """Find the transform's matrices by passing unit vectors through it."""
    coarse, details = np.eye(length), []
    for _ in range(levels):
        coarse, detail = pywt.dwt(coarse, wavelet)
        details.append(detail)
    sizes = [detail.shape[1] for detail in details]
    units = np.split(np.eye(sum(sizes)), np.cumsum(sizes)[:-1], axis=1)
    synthesis = pywt.waverec([np.zeros((sum(sizes), sizes[-1])), *units[::-1]], wavelet)[:, :length]
    return Denoiser(
        name=f"{wavelet}, level {levels}, {rule} {shrinkage} threshold",
        analysis=np.hstack(details).round(7).tolist(),
        synthesis=synthesis.round(7).tolist(),
        finest=sizes[0],
        thresholds=[RULES[rule](length, level) for level, size in enumerate(sizes, 1) for _ in range(size)],
        shrinkage=shrinkage,
    )


def best_settings(errors: Array) -> list[int]:
    """Range analysis: for each factor, the setting whose three runs had the least mean error."""
    return [int(np.argmin(np.bincount(factor, weights=errors))) for factor in L9.T]


def choose_denoiser(windows: Array, following: Array) -> Denoiser:
    """The denoiser whose last value comes closest to the reading that follows the window.

    Signal carries over to that reading, and noise does not. Closeness to the window would favour doing nothing.
    """

    def build(wavelet: int, level: int, rule: int, shrinkage: int) -> Denoiser:
        return denoiser(windows.shape[1], WAVELETS[wavelet], LEVELS[level], list(RULES)[rule], SHRINKAGES[shrinkage])

    def error(candidate: Denoiser) -> float:
        return float(np.abs(candidate(windows)[:, -1] - following).mean())

    runs = [build(*settings) for settings in L9]
    errors = np.array([error(run) for run in runs])
    return min(build(*best_settings(errors)), runs[errors.argmin()], key=error)
