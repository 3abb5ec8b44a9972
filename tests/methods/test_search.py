import itertools
import os
from types import SimpleNamespace

import pytest

from trainer.methods.parts import search
from trainer.methods.parts.search import Range, Search

RANGES = (Range("units", 8, 64, 0), Range("rate", 1e-4, 1e-1, 5, logarithmic=True))


@pytest.fixture
def one_core(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


def bowl(units, rate):
    return abs(units - 50) / 56 + abs(rate - 0.01) * 10, (units, rate)


def quiet(text):
    pass


def test_a_logarithmic_range_has_the_geometric_mean_in_its_middle():
    assert [RANGES[1].at(place) for place in (-1, 0, 1)] == [1e-4, 0.00316, 0.1]


@pytest.mark.parametrize("strategy", ["sparrows", "particles", "random"])
def test_a_search_improves_on_its_first_flock_and_tries_nothing_twice(one_core, strategy):
    tried = []
    best = Search(RANGES, strategy, 120).best(lambda *s: tried.append(s) or bowl(*s), 1, None, quiet)
    assert len(set(tried)) == len(tried) <= 120
    assert best.model == best.settings == min(tried, key=lambda settings: bowl(*settings))
    assert best.error < min(0.1, *(bowl(*settings)[0] for settings in tried[: search.FLOCK]))


def test_a_search_stops_before_it_would_overrun_its_budget(one_core, monkeypatch):
    tried = []
    monkeypatch.setattr(search, "time", SimpleNamespace(monotonic=lambda: 10.0 * len(tried)))
    Search(RANGES, "sparrows", 6).best(lambda *s: tried.append(s) or bowl(*s), 1, 95, quiet)
    assert len(tried) == 9


def test_a_candidate_that_diverges_is_never_chosen(one_core):
    errors = itertools.chain([float("nan")], itertools.repeat(1.0))
    assert Search(RANGES, "particles", 12).best(lambda *s: (next(errors), s), 1, None, quiet).error == 1


def test_candidates_run_in_other_processes_with_the_same_result(monkeypatch):
    def attempt(units, rate):
        return abs(units - 50) + rate, os.getpid()

    found = {}
    for cores in (1, 2):
        monkeypatch.setattr(search, "cpu_count", lambda cores=cores: cores)
        found[cores] = Search(RANGES, "sparrows", 12).best(attempt, 1, None, quiet)
    assert found[1].settings == found[2].settings
    assert found[1].model == os.getpid() != found[2].model
