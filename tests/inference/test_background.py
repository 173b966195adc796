"""What depends on time alone, and gaps, change nothing in a coupled system and are named."""

from functools import cache

import numpy as np
import pytest

from bayes_this import infer
from tests.inference.systems import RING, found, ring

pytestmark = pytest.mark.filterwarnings("error")

TIME = np.arange(2000)[:, None]
SIZES = np.array([3, -4, 5, 2, -3, 4])
TRUTH = {*RING.items(), (0, (2, 3))}


@cache
def coupled():
    """The ring, in which two more channels drive the first together."""
    states = np.random.default_rng(0).normal(size=(2000, 6))
    for now in range(1, len(states)):
        last = states[now - 1]
        states[now] += 0.3 * last + 0.4 * np.roll(last, 1)
        states[now, 0] += 0.25 * last[2] * last[3]
    return states


def test_a_clean_recording_has_nothing_taken_out():
    result = infer(coupled(), dt=1)
    assert found(result) == TRUTH
    assert not result.notes


@pytest.mark.parametrize(
    ("added", "runs", "words"),
    [
        (SIZES * (TIME / 1000 + (TIME / 1500) ** 2), 1, "a drift"),
        (SIZES * np.sin(2 * np.pi * TIME / 48 + SIZES), 1, "a cycle of period 48"),
        (SIZES * (TIME >= 1200), 1, "a change of level at 1 point"),
        (np.random.default_rng(0).normal(0, 4, (8, 6)).repeat(250, 0), 8, "a level for each"),
    ],
    ids=["drift", "cycle", "step", "levels"],
)
def test_a_background_changes_nothing_and_is_named(added, runs, words):
    result = infer(np.split(coupled() + added, runs), dt=1)
    assert found(result) == TRUTH
    assert words in " ".join(result.notes)


@pytest.mark.parametrize("gaps", [slice(300, 1300), slice(None, None, 5)], ids=["long", "many"])
def test_a_gappy_channel_costs_only_its_own_rows_and_is_named(gaps):
    states = ring(0)[1]["states"]
    whole = infer(states, dt=1).edges.set_index("target")["sd"]
    states[gaps, 4] = np.nan
    result = infer(states, dt=1)
    assert found(result) == set(RING.items())
    assert "missing in channel 4" in " ".join(result.notes)
    sd = result.edges.set_index("target")["sd"]
    assert np.allclose(sd[[1, 2, 3]], whole[[1, 2, 3]], rtol=0.1)
