"""A model of co-authorship: each paper grows out of a recent one."""

import numpy as np

from bayes_this.jit import kernel
from hoi_dask.arrays import Array, offsets_of

GROWTH = 0.07  # a year
MEMORY_YEARS = 2.0  # the mean age of the paper that a new one grows out of
RETURNING, CIRCLE = 0.85, 0.12  # chances that an old hand is from that team, or from its circle
RECENT_SHARE = 0.2  # the others wrote one of the latest papers, this share of all
CAREER_TAIL, LONGEST_CAREER = 1.1, 100


def draw_profile(events: int, years: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Sizes and years of papers in a field that grows, as its teams do."""
    weights = np.exp(GROWTH * np.arange(years))
    year = np.sort(rng.choice(years, events, p=weights / weights.sum()))
    coauthors = rng.gamma(5, (1.2 + 1.1 * year / years) / 5)
    large = np.where(rng.random(events) < 0.02, rng.pareto(2.5, events) * 4, 0)
    return np.minimum(1 + rng.poisson(coauthors + large), 25), year + 2026 - years


def draw_members(sizes: Array, years: Array, nodes: int, rng: np.random.Generator) -> Array:
    """The authors of papers that are in order of year: about `nodes` of them, numbered from 0."""
    _, firsts, inverse, counts = np.unique(years, True, True, True)
    dates = years + (np.arange(len(years)) - firsts[inverse]) / counts[inverse]
    wanted = dates - rng.exponential(MEMORY_YEARS, len(dates))
    any_earlier = (rng.random(len(dates)) * np.arange(len(dates))).astype(int)
    parents = np.where(wanted > dates[0], dates.searchsorted(wanted) - 1, any_earlier)

    offsets = offsets_of(sizes)
    seats = int(offsets[-1])
    is_new = rng.random(seats) < nodes / seats
    # Who has written is asked again, so degrees grow a heavy tail, until a career ends.
    careers = np.minimum(1 + rng.pareto(CAREER_TAIL, seats), LONGEST_CAREER) * 3 * seats / nodes
    members, latest = np.empty((2, seats), np.int32)
    _write_papers(offsets, parents, is_new, careers, rng, latest, members)
    return members


@kernel
def _write_papers(
    offsets: Array,
    parents: Array,
    is_new: Array,
    careers: Array,
    rng: np.random.Generator,
    latest: Array,
    members: Array,
) -> None:
    """`is_new` is by seat; the papers left in `careers` and the `latest` paper are by author."""
    authors = 0
    for paper, parent in enumerate(parents):
        start, stop = offsets[paper], offsets[paper + 1]
        for seat in range(start, stop):
            author = -1
            for attempt in range(0 if is_new[seat] or paper == 0 else 12):
                choice = rng.random()
                if choice < RETURNING and attempt < 4:
                    source = parent
                elif choice < RETURNING + CIRCLE and attempt < 6:
                    source = latest[_any_author(offsets, members, parent, rng)]
                else:
                    source = paper - 1 - int(rng.random() * RECENT_SHARE * paper)
                author = _any_author(offsets, members, source, rng)
                for taken in range(start, seat):
                    author = -1 if members[taken] == author else author
                if author >= 0 and careers[author] >= 1:
                    break
                author = -1
            if author < 0:
                author, authors = authors, authors + 1
            members[seat] = author
            careers[author] -= 1
        for seat in range(start, stop):
            latest[members[seat]] = paper


@kernel
def _any_author(offsets: Array, members: Array, paper: int, rng: np.random.Generator) -> int:
    seat = offsets[paper] + int(rng.random() * (offsets[paper + 1] - offsets[paper]))
    return int(np.int64(members[seat]))
