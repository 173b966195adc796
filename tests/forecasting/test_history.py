"""The index of events, the samples and the choice of origins, against plain definitions."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from scipy.stats import betabinom

from hoi_dask.columns import FEATURES
from hoi_dask.events.batch import Events
from hoi_dask.forecasting.history import index_history
from hoi_dask.forecasting.origins import Calendar
from hoi_dask.forecasting.predictors import look_from
from hoi_dask.forecasting.samples import draw_samples
from hoi_dask.forecasting.spread import Spread, fit_spread
from hoi_dask.options import Measuring
from tests import brute_force

NODES, UNITS = 9, 10
event_lists = st.lists(
    st.tuples(st.integers(0, UNITS - 1), st.sets(st.integers(0, NODES - 1), min_size=1)),
    min_size=1,
    max_size=30,
)


def history_of(events, nodes=NODES):
    events = sorted(events, key=lambda event: event[0])
    batch = Events(
        np.arange(len(events)),
        np.array([unit for unit, _ in events], np.int32),
        np.cumsum([0, *(len(members) for _, members in events)]),
        np.array([node for _, members in events for node in sorted(members)], np.int32),
    )
    return index_history(batch, nodes, UNITS)


def counts_of(events, size):
    return Counter(
        (group, unit) for unit, members in events for group in combinations(sorted(members), size)
    )


@settings(max_examples=60)
@given(event_lists, st.integers(2, 6), st.sampled_from(["from-first", "after-first", "past"]))
def test_a_description_follows_the_definitions(events, size, window):
    events, origin = [*events, (4, set(range(size)))], 5
    history, counts = history_of(events), counts_of(events, size)
    active = sorted({group for group, unit in counts if 3 <= unit <= origin})
    outlook = look_from(history, origin, Measuring(observe=2, horizon=3, window=window))
    found = outlook.describe(history, np.array(active, np.int32).T)

    by_unit = np.array([[counts[group, unit] for unit in range(UNITS)] for group in active])
    assert (found.future.toarray() == by_unit[:, 6:9]).all()
    assert (found.is_new == ((by_unit > 0).argmax(axis=1) == 3)).all()
    assert found.window_rate == pytest.approx((by_unit[:, 3:6] > 0).mean(axis=1))
    expected = brute_force.Window(events, 3, 2, window).of_group(set(active[-1]))
    assert found.paper[-1] == pytest.approx([expected[name] for name in FEATURES], rel=1e-4)
    assert np.isfinite(found.predictors).all()


def test_earlier_units_make_up_for_an_unfinished_one():
    def own_record(last_events):
        events = [(unit, {0, 1}) for unit in range(9)] * 10 + [(9, {0, 1})] * last_events
        history = history_of(events)
        outlook = look_from(history, 9, Measuring(observe=2, horizon=2))
        return outlook.describe(history, np.array([[0], [1]], np.int32)).predictors[0]

    last_unit_and_window = slice(4, 6)
    assert own_record(2)[last_unit_and_window] == pytest.approx(np.log([10.2, 30.2]))
    assert own_record(10)[last_unit_and_window] == pytest.approx(np.log([10.2, 30.2]))


def test_a_sample_is_uniform_and_the_start_of_a_larger_one(monkeypatch):
    monkeypatch.setattr("hoi_dask.hois.walk.ROW_GROUP", 50)
    # Repeats must not raise a HOI's chance: the 190 pairs of one event against 190 steady ones.
    events = [(5, set(range(20))), *((unit, set(range(20, 40))) for unit in (3, 4, 5))]
    history, measuring = history_of(events, 40), Measuring(sizes=(2,), observe=2)
    small, large, other = (
        draw_samples(history, 5, measuring, rows, seed)[2]
        for rows, seed in [(100, 0), (1000, 0), (100, 1)]
    )
    assert (small.active, small.weight, len(large.hois.is_new)) == (380, 3.8, 380)
    assert 35 < small.hois.is_new.sum() < 65
    assert (small.hois.predictors == large.hois.predictors[:100]).all()
    assert (small.hois.is_new != other.hois.is_new).any()


def test_origins_leave_out_horizons_in_a_gap():
    volume = np.ones(60)
    volume[25:37] = 0
    calendar = Calendar(volume, Measuring())
    assert calendar.usable().tolist() == [*range(5, 20), *range(37, 59)]
    assert calendar.training_origins() == [*range(12, 20), *range(37, 59)]
    assert calendar.backtest_origins() == [43, 46, 49, 52, 55]
    assert [calendar.exposure(origin).units for origin in (14, 19, 49, 58)] == [10, 5, 10, 1]
    assert calendar.exposure(49).earliness == 0 < calendar.exposure(55).earliness


@pytest.mark.parametrize(
    ("units", "learns", "tests"), [(15, False, []), (16, True, []), (26, True, [15, 18, 21])]
)
def test_the_least_data_to_learn_and_to_backtest(units, learns, tests):
    calendar = Calendar(np.ones(units), Measuring())
    assert bool(calendar.training_origins()) == learns
    assert not learns or calendar.backtest_origins() == tests


def test_a_long_horizon_takes_no_more_origins():
    origins = Calendar(np.ones(5000), Measuring(horizon=500)).training_origins()
    assert len(origins) <= 31
    assert sum(origin < 4500 for origin in origins) >= 20


def test_the_spread_is_recovered_and_gives_its_distribution():
    rng, truth = np.random.default_rng(0), Spread(0.5, 0.4, 0)
    log_odds = rng.normal(-1, 2, 50_000)
    outcomes = betabinom.rvs(10, *truth.shapes(log_odds), random_state=rng)
    spread = fit_spread(log_odds, outcomes, np.full(50_000, 10), np.ones(50_000))
    assert spread == pytest.approx(truth, abs=0.1)

    log_odds = np.array([-6, -2, 0, 1.5])
    law, found = betabinom(10, *spread.shapes(log_odds)), spread.forecast(log_odds, 10)
    assert found.expected == pytest.approx(law.mean())
    assert found.probability == pytest.approx(law.sf(0))
    assert (found.low == law.ppf(0.1)).all()
    assert (found.high == law.ppf(0.9)).all()
    certain = spread.forecast(logit(np.array([0.0, 1.0])), 10)
    assert np.array(certain) == pytest.approx(
        np.array([[0, 10], [0, 1], [0, 10], [0, 10]]), abs=1e-4
    )
