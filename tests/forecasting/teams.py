"""Events with a known future: teams that meet at their own steady pace, among one-off meetings."""

import numpy as np

SHORT = {"unit": 1, "observe": 2, "horizon": 4, "quiet": True}


def team_events(seed, units=24, teams=120, strangers=25):
    """The events as (unit, members), and each team's chance of meeting in a unit."""
    rng = np.random.default_rng(seed)
    chances = {
        frozenset(f"t{team}-{seat}" for seat in range(2 + team % 3)): rng.uniform(0.05, 0.95)
        for team in range(teams)
    }
    events = []
    for unit in range(units):
        events += [(unit, sorted(team)) for team, own in chances.items() if rng.random() < own]
        for size in rng.integers(1, 6, strangers):
            events.append((unit, [f"s{n}" for n in rng.choice(40 * (unit + 5), size, False)]))
    return events, chances
