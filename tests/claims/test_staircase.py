import random

import pytest

from clprobe.analysis.staircase import period


def staircase(units, rng, noise=0.03):
    groups = range(int(units * 3.3) + 1)
    return [(0.05 + 1 + group // units) * rng.uniform(1, 1 + noise) for group in groups]


@pytest.mark.parametrize("units", [2, 3, 8, 14, 36, 64, 132, 304])
def test_the_period_of_a_simulated_staircase(units):
    assert period(staircase(units, random.Random(units))) == units


def test_a_stray_step_does_not_fool_it():
    times = staircase(132, random.Random(0))
    times[94:99] = [2.05] * 5
    assert period(times) == 132


@pytest.mark.parametrize("seed", range(20))
def test_noise_gives_the_true_count_or_none(seed):
    rng = random.Random(seed)
    units = rng.randint(2, 80)
    assert period(staircase(units, rng, noise=rng.uniform(0, 1))) in (units, None)
    assert period([rng.uniform(1, 4) for _ in range(60)]) is None


@pytest.mark.parametrize("times", [[], [1.0] * 50, [1 + group / 20 for group in range(70)]])
def test_no_steps_no_count(times):
    assert period(times) is None
