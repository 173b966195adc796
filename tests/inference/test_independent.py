"""Channels that don't interact: whatever is listed is false."""

import numpy as np
import pytest

from bayes_this import infer
from bayes_this.simulate import INDEPENDENT, independent_channels, phase_surrogate
from tests.inference.systems import driven

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.slow]


def test_nothing_is_listed_in_nine_runs_of_ten():
    alarms = []
    for kind in INDEPENDENT:
        for seed in range(2):
            data = independent_channels(kind, seed)
            if len(infer(**data | {"states": data["states"][..., :5]}).edges):
                alarms.append(kind)
    assert len(alarms) <= 0.1 * 2 * len(INDEPENDENT), alarms
    assert len(set(alarms)) == len(alarms)


def test_random_walks_yield_nothing():
    walks = np.random.default_rng(1).normal(size=(10, 2000, 10)).cumsum(axis=1)
    assert sum(infer(walk, dt=1).verdict.code == "too_little" for walk in walks) >= 9


def test_surrogates_of_a_nonlinear_recording_yield_no_triads():
    """They keep the linear links, so pairs may be listed."""
    states = driven(0, samples=8_000)[1]["states"]
    results = [infer(phase_surrogate(states, seed), dt=0.04) for seed in range(10)]
    assert sum(own.verdict.code in ("too_little", "nothing_more") for own in results) >= 9
