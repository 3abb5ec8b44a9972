"""The sparrow search (Xue and Shen 2020, as Lin et al. use it), as a pymoo algorithm.

Only its three moves are written here: the one library that has them, mealpy, does not run on numpy 2.
"""

from collections.abc import Generator

import numpy as np
from pymoo.core.algorithm import LoopwiseAlgorithm
from pymoo.core.population import Population
from pymoo.core.replacement import ImprovementReplacement
from pymoo.operators.sampling.lhs import LHS

from gateway.forecast.inputs.series import Array

PRODUCERS, SCOUTS = 0.2, 0.1
SAFETY_THRESHOLD = 0.8


def produce(place: Array, rank: int, generations: int, alarm: float, alpha: float, normal: float) -> Array:
    """Equation 6: forage ever nearer the origin while it is safe, and jump once the alarm is raised."""
    moved: Array = place * np.exp(-rank / (alpha * generations)) if alarm < SAFETY_THRESHOLD else place + normal
    return moved


def starve(place: Array, rank: int, worst: Array, normal: float) -> Array:
    """Equation 7, for the worse half of the flock: fly elsewhere."""
    moved: Array = normal * np.exp((worst - place) / rank**2)
    return moved


def follow(place: Array, leader: Array, signs: Array) -> Array:
    """Equation 7, for the better half: feed beside the best producer. The pseudo-inverse of the signs is signs / d."""
    moved: Array = leader + np.mean(np.abs(place - leader) * signs)
    return moved


def scout(place: Array, best: Array, normal: float) -> Array:
    """Equation 8, at the edge of the flock: flee towards the best place."""
    moved: Array = best + normal * np.abs(place - best)
    return moved


class SparrowSearch(LoopwiseAlgorithm):  # type: ignore[misc]
    """Minimises within bounds that are centred on the origin, since the moves favour it."""

    def __init__(self, pop_size: int, generations: int) -> None:
        super().__init__()
        self.pop_size, self.generations = pop_size, generations

    def _initialize_infill(self) -> Population:
        return LHS().do(self.problem, self.pop_size, random_state=self.random_state)

    def _next(self) -> Generator[Population, Population, None]:
        flock = self.pop[np.argsort(self.pop.get("F")[:, 0], kind="stable")]
        places = np.clip(self._moves(flock.get("X")), *self.problem.bounds())
        tried = yield Population.new(X=places)
        self.pop: Population = ImprovementReplacement().do(self.problem, flock, tried)

    def _moves(self, places: Array) -> Array:
        """New places for a flock that is sorted best first."""
        random, size = self.random_state, len(places)
        producers, scouts = (max(1, round(share * size)) for share in (PRODUCERS, SCOUTS))
        alarm, moved = random.random(), places.copy()
        for rank, place in enumerate(places, 1):
            if rank <= producers:
                moved[rank - 1] = produce(place, rank, self.generations, alarm, 1 - random.random(), random.normal())
            elif rank > size - scouts:
                moved[rank - 1] = scout(place, places[0], random.normal())
            elif rank > size / 2:
                moved[rank - 1] = starve(place, rank, places[-1], random.normal())
            else:
                moved[rank - 1] = follow(place, moved[0], random.choice([-1.0, 1.0], len(place)))
        return moved
