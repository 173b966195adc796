"""Ordinary dirt is set aside and named, and clean samples are left as they are."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from bayes_this import InputError, infer
from bayes_this.channels import live_part, sort_channels, wrap
from bayes_this.dirt import clean
from bayes_this.recordings import read_recordings
from bayes_this.settings import Settings
from tests.inference.systems import found, points, transients

ROWS, CHANNELS = SHAPE = 2_000, 6
TIME = np.arange(ROWS)[:, None]


def noise(seed=0, shape=SHAPE):
    return np.random.default_rng(seed).standard_normal(shape)


def decaying(kicks, memory=0.95):
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], kicks, axis=0)


def wandering(seed=0):
    """Independent channels with a standard deviation of 1."""
    return decaying(noise(seed))


def cleaned(states, derivatives=None, **keywords):
    dt = 1 if derivatives is None else None
    return clean(read_recordings(states, derivatives, dt, None), **keywords)


def missing(recordings):
    return np.argwhere(np.isnan(recordings.states)).tolist()


def dropped(recordings):
    return sorted(set(range(ROWS)) - set(recordings.times))


def logistic(rng, growth):
    states = [rng.uniform(0.1, 0.9, CHANNELS)]
    for _ in range(ROWS - 1):
        states.append(growth * states[-1] * (1 - states[-1]))
    return np.array(states)


def firing(rng, peak=None, pause=0):
    """Neurons that charge, fire and reset."""
    level, wait, states = rng.random(CHANNELS), np.zeros(CHANNELS), []
    for kicks in rng.normal(0.02, 0.01, SHAPE):
        level = np.where(wait > 0, 0, level + kicks)
        fires = level > 1
        states.append(np.where(fires, peak or level, level))
        level, wait = np.where(fires, 0, level), np.where(fires, pause, wait - 1)
    return np.array(states)


def relaxing(rng, spread):
    """Slow creep on two branches, with a jump between them."""
    turn = (TIME / 97.3 + spread * rng.random(CHANNELS)) % 2
    return np.where(turn < 1, 2 - turn, turn - 3) + rng.normal(0, 0.003, SHAPE)


def switch(rng, columns):
    return (rng.random((ROWS // 50, columns)) < 0.4).repeat(50, axis=0)


def floods(rng):
    rain = rng.exponential(size=(ROWS, 1)) ** 3 * (rng.random((ROWS, 1)) < 0.1)
    rain[0] = 1
    return 1 + decaying(decaying(rain * rng.uniform(0.5, 1.5, SHAPE), 0.7), 0.3)


def settling(rng):
    return rng.normal(size=CHANNELS) + np.exp(-TIME * rng.uniform(0.03, 0.3, CHANNELS))


def digits(states, count):
    return np.char.mod(f"%.{count}g", states).astype(float)


CLEAN = {
    "white noise": lambda rng: noise(rng),
    "wandering": wandering,
    "two channels": lambda rng: wandering(rng)[:, :2],
    "in step": lambda rng: wandering(rng)[:, :1] + 0.01 * noise(rng),
    "random walks": lambda rng: noise(rng).cumsum(axis=0),
    "rounded finely": lambda rng: wandering(rng).round(2),
    "rounded coarsely": lambda rng: wandering(rng).round(),
    "binary": lambda rng: wandering(rng)[:, :3] > 1,
    "counts": lambda rng: rng.poisson(np.exp(wandering(rng))),
    "rare counts": lambda rng: rng.poisson(0.01, SHAPE),
    "saturating": lambda rng: wandering(rng).clip(-1, 1.5),
    "rain": lambda rng: rng.exponential(size=SHAPE) * (rng.random(SHAPE) < 0.2),
    "settling": settling,
    "settling, rounded": lambda rng: settling(rng).round(4),
    "decaying, three digits": lambda rng: digits(np.exp(-TIME * rng.random(6) / 200), 3),
    "exact cycles": lambda rng: np.sin(TIME * np.pi / 50 + rng.random(CHANNELS)).round(5),
    "slow cycles": lambda rng: digits(np.sin(TIME * rng.uniform(0.005, 0.02, CHANNELS)), 4),
    "chaotic maps": lambda rng: logistic(rng, 4),
    "intermittent maps": lambda rng: logistic(rng, 3.8282),
    "periodic maps": lambda rng: logistic(rng, 3.5),
    "firing": firing,
    "two firing": lambda rng: firing(rng)[:, :2],
    "three spike trains": lambda rng: ((rng.random(SHAPE) < 0.03) + 0.02 * noise(rng))[:, :3],
    "firing with a peak": lambda rng: firing(rng, peak=4),
    "firing with a pause": lambda rng: firing(rng, pause=5),
    "spike trains": lambda rng: (rng.random(SHAPE) < 0.02) + 0.02 * noise(rng),
    "relaxing": lambda rng: relaxing(rng, 2),
    "relaxing together": lambda rng: relaxing(rng, 0),
    "bursts": lambda rng: noise(rng) * (0.01 + switch(rng, CHANNELS)),
    "bursts from silence": lambda rng: noise(rng) * switch(rng, CHANNELS),
    "shared bursts": lambda rng: noise(rng) * (0.01 + switch(rng, 1)),
    "shared bursts from silence": lambda rng: noise(rng) * switch(rng, 1),
    "floods": floods,
    "transients": lambda rng: transients(rng, noise=0)[1]["states"],
}


@pytest.mark.parametrize("kind", CLEAN)
def test_nothing_is_set_aside_in_clean_samples(kind):
    for seed in range(3):
        states = CLEAN[kind](np.random.default_rng(seed))
        recordings = cleaned(states)
        assert recordings.notes == []
        assert np.array_equal(recordings.states, np.vstack(states))


@pytest.mark.parametrize("memory", [0, 0.95])
@pytest.mark.parametrize("shared", [False, True])
def test_heavy_tails_lose_only_a_tiny_share(memory, shared):
    rng, shape = np.random.default_rng(0), (20_000, CHANNELS)
    kicks = noise(rng, shape) / np.sqrt(rng.chisquare(3, (shape[0], 1) if shared else shape) / 3)
    recordings = cleaned(decaying(kicks, memory))
    assert np.isfinite(recordings.states).sum() > 0.998 * kicks.size
    assert len(recordings.origins) < 25


@pytest.mark.parametrize("code", [-999, 9999, 0, -3.4e38])
@pytest.mark.parametrize(
    "rows", [[0], [700], [5, 80, ROWS - 1], range(300, 340), range(0, ROWS, 7)]
)
def test_a_code_costs_only_its_own_cells(code, rows):
    states = wandering() + 100
    states[rows, 2] = code
    recordings = cleaned(states)
    assert missing(recordings) == [[row, 2] for row in rows]
    assert (len(recordings.notes), recordings.bounds.tolist()) == (1, [0, ROWS])


def test_codes_are_named_with_the_users_own_rows():
    frames = [pd.DataFrame(wandering(seed) + 9, columns=list("abcdef")) for seed in (0, 1)]
    frames[0].loc[:9] = np.nan
    frames[1].loc[[7, 8, 90], "d"] = -999, -999, -9999
    frames[1].loc[[200, 300, 400, 500], "d"] = 0
    assert cleaned(frames).notes == [
        "Samples of channel d taken as missing for the far-off value -9999, -999 and 0 (rows 7–8 "
        "of recording 1, 90 of recording 1, 200 of recording 1, 300 of recording 1 and 2 more, "
        "from 0): 7."
    ]


def test_codes_in_a_binary_channel_and_in_most_of_a_channel():
    states = wandering()
    states[:, 0] = states[:, 0] > 0
    states[[4, 90], 0] = states[:1_500, 1] = -999
    assert np.array_equal(np.isnan(cleaned(states).states), states == -999)


def test_a_glitch_goes_and_a_kick_stays():
    kicks = noise()
    kicks[500, 1] = 40
    states = decaying(kicks)
    states[[100, 900], 3] += 8, -11
    assert missing(cleaned(states)) == [[100, 3], [900, 3]]


@pytest.mark.parametrize("memory", [0, 0.95])
@pytest.mark.parametrize("rows", [[0], [500], [500, 501, 502], [ROWS - 1], range(99, 1900, 200)])
def test_artefact_rows_are_dropped(rows, memory):
    states = decaying(noise(), memory)
    states[rows, :5] += 40 + noise(1)[rows, :5]
    recordings = cleaned(states)
    assert (dropped(recordings), missing(recordings)) == (list(rows), [])
    assert set(recordings.origins) == {0}
    assert np.all(np.delete(np.diff(recordings.times), recordings.bounds[1:-1] - 1) == 1)


@pytest.mark.parametrize("footer", [[np.sum], [np.mean], [np.sum, np.mean], [np.mean, np.std]])
def test_totals_and_means_are_dropped(footer):
    states = noise() + 5
    recordings = cleaned(np.vstack([states, *(summary(states, axis=0) for summary in footer)]))
    assert np.array_equal(recordings.states, states)
    assert "totals or means" in recordings.notes[0]


def test_a_shared_step_starts_a_new_segment():
    states = wandering()
    states[800:] += 6
    states[300] = np.nan
    recordings = cleaned([states, wandering(1)])
    assert recordings.bounds.tolist() == [0, 300, 799, 1_999, 3_999]
    assert (recordings.origins.tolist(), recordings.rows_lost) == ([0, 0, 1, 2], 1)
    assert "before row 800 of recording 0" in recordings.notes[0]


def test_codes_neither_hide_a_shared_step_nor_make_one():
    states = wandering()
    states[800:] += 6
    states[noise(1) > 2.3] = states[1_500:1_600, :4] = -999
    recordings = cleaned(states)
    assert recordings.bounds.tolist() == [0, 800, ROWS]
    assert np.array_equal(np.isnan(recordings.states), states == -999)


def test_unmarked_seams_are_found():
    runs = transients(0)[1]["states"]
    assert np.array_equal(cleaned(np.vstack(runs)).bounds, cleaned(runs).bounds)


def test_a_longer_wait_is_no_jump():
    rows = np.delete(np.arange(ROWS), range(500, 506))
    states = np.sin(rows[:, None] * np.linspace(0.01, 0.02, CHANNELS))
    assert clean(read_recordings(states, None, None, rows)).notes == []


@pytest.mark.parametrize("level", [0, 800])
@pytest.mark.parametrize("rows", [range(40), range(700, 730), range(1_970, ROWS), range(900, ROWS)])
def test_padding_is_dropped(rows, level):
    states = (wandering() + level).round(2)
    states[rows] = 1e-13 * noise()[0]
    recordings = cleaned(states)
    assert dropped(recordings) == list(rows)
    assert f"padding, where no channel changes (rows {rows[0]}–{rows[-1]}," in recordings.notes[0]


@pytest.mark.parametrize("fill", [0, 0.123])
def test_a_dropout_costs_only_its_channel(fill):
    states = wandering().round(3)
    states[300:360, 4] = fill
    assert missing(cleaned(states)) == [[row, 4] for row in range(300, 360)]


@pytest.mark.parametrize("decimals", [2, 12])
def test_held_values_become_missing_and_the_channel_stays(decimals):
    states = wandering().round(decimals)
    states[:, 1] = states[::5, 1].repeat(5)
    recordings = cleaned(states)
    assert np.isnan(recordings.states[:, 1][TIME[:, 0] % 5 > 0]).all()
    assert np.isnan(recordings.states).sum() < 0.81 * ROWS
    assert len(sort_channels(recordings).live) == CHANNELS
    notes = " ".join(infer(states, dt=1, method="stls").notes)
    assert "channel 1 taken as missing because they hold" in notes
    assert "Channel 1 was left out" in notes


def test_a_table_that_is_held_as_a_whole_is_thinned():
    recordings = cleaned(wandering().repeat(3, axis=0))
    assert np.array_equal(recordings.states, wandering())
    assert recordings.bounds.tolist() == [0, ROWS]


@pytest.mark.parametrize("states", [wandering(), wandering().round()])
def test_copies_are_used_once(states):
    for given in ([states, states], np.vstack([states, states]), [states[:1_200], states[900:]]):
        recordings = cleaned(given)
        assert np.array_equal(recordings.states, states)
        assert (len(recordings.notes), recordings.rows_lost) == (1, 0)


def test_duplicate_rows_with_derivatives_are_used_once():
    data = points(0)[1]
    rows = np.r_[:300, 250:100:-3]
    result = infer(data["states"][rows], data["derivatives"][rows])
    assert result.edges.equals(infer(**data).edges)
    assert "copy earlier rows (rows 300–349, from 0): 50." in result.notes[0]
    # The same state, measured again, is new evidence.
    assert cleaned(data["states"][rows], noise(shape=(350, 10))).notes == []


def test_phases_may_wrap():
    angles = 3.1 + 0.03 * wandering()
    angles[1_000:] += np.linspace(0, 20, 1_000)[:, None]
    assert cleaned(wrap(angles), phases=True).notes == []


def test_abundances_may_be_zero():
    states = wandering() + 20
    states[100:130, 0] = states[700, 1] = states[1_900:] = 0
    assert np.array_equal(cleaned(states, abundances=True).states[:1_900], states[:1_900])
    assert cleaned(states[:1_900], abundances=True).notes == []
    assert "padding" not in str(cleaned(states, abundances=True).notes)
    assert len(cleaned(states).notes) == 3


def test_known_inputs_are_not_judged():
    states = wandering()
    states[:, 0] = states[::50, 0].repeat(50)
    assert cleaned(states).notes
    assert cleaned(states, exempt=[0]).notes == []


def test_many_channels_share_one_sentence():
    states = noise(shape=(500, 200))
    states[np.arange(200), np.arange(200)] = -999
    (note,) = cleaned(states).notes
    assert "channels 0, 1, 2, 3 and 196 more" in note


@pytest.mark.parametrize("phases", [False, True])
def test_gappy_channels_are_named_sorted_and_unwrapped(phases):
    states = 0.1 * wandering() + 3.1
    states[:, 0] = 2 * states[:, 5]
    states[:50, 0] = states[100:110, 1] = states[11:, 2] = states[12:, 3] = np.nan
    recordings = cleaned(states, phases=phases)
    assert "missing in channels 0, 1, 2 and 3" in recordings.notes[0]
    channels = sort_channels(recordings)
    assert (channels.scarce, channels.duplicates) == ([2], {0: 5})
    if phases:
        recordings = cleaned(wrap(states), phases=True)
    kept = live_part(recordings, Settings(phases=phases), channels)[0].states
    deviations, live = kept - np.nanmean(kept, axis=0), states[:, channels.live]
    assert np.allclose(deviations, live - np.nanmean(live, axis=0), equal_nan=True)


def test_complete_rows_keep_their_origins():
    states = wandering()
    states[[10, 12], 0] = np.nan
    recordings = cleaned([states, wandering(1)]).complete(2)
    assert recordings.bounds.tolist() == [0, 10, 1_997, 3_997]
    assert (recordings.origins.tolist(), recordings.rows_lost) == ([0, 0, 1], 3)


def test_dirt_does_not_change_the_hyperedges():
    runs = transients(0)[1]["states"]
    dirty = [run.copy() for run in [*runs, runs[4]]]
    dirty[0][60, 2] = -999
    dirty[1] = np.vstack([runs[1], runs[1].sum(axis=0)])
    dirty[2] = np.vstack([runs[2], np.zeros((9, 6))])
    result = infer(dirty, dt=0.01)
    assert found(result) == found(infer(runs, dt=0.01))
    assert sum("set aside" in note or "as missing" in note for note in result.notes) == 4


@pytest.mark.filterwarnings("error")
def test_degenerate_tables_are_cleaned_or_refused():
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = rng.integers(1, 40), rng.integers(1, 4)
        states = rng.choice([0, 1, -999, np.nan, 0.5], shape, p=rng.dirichlet(np.ones(5) / 3))
        states = (states + rng.integers(2) * noise(rng, shape)).repeat(rng.integers(1, 6), axis=0)
        try:
            sort_channels(cleaned([states] * rng.integers(1, 3)))
        except InputError:
            continue
