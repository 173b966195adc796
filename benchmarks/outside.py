"""The inference on other people's recordings and on independent channels, beside its peers.

    python -m benchmarks.outside [nulls] [known] [default] [granger] [pcmci] [sindy] [DATA ...]

Words choose the tables, the methods, and the data by the start of their names; by default, all.
Our rule gets no options beyond the time step and the division into recordings. PySINDy gets the
library, differences and threshold that the truth favours: once for its list, once for its ranking.
"""

import time
from functools import partial

from bayes_this.simulate import INDEPENDENT, independent_channels
from benchmarks.answers import areas, default, recordings, tally
from benchmarks.harness import chosen, print_row
from benchmarks.public_series import DATASETS, SHIFTED
from benchmarks.series_peers import granger, pcmci
from benchmarks.sindy_peer import polynomial_libraries, powers, sindy

METHODS = {"default": default, "granger": granger, "pcmci": pcmci}
NULLS = {kind: partial(independent_channels, kind) for kind in INDEPENDENT}
NULLS |= {f"{name}, shifted": load for name, load in SHIFTED.items()}
RUNS = 20
FEWER_RUNS = {"decays": 5, "danube, shifted": 5, "eeg, shifted": 5}  # a run takes 4 to 25 s
LARGE = 20  # channels; PCMCI would take many minutes on the nulls with more


def nulls(methods, names):
    """PySINDy is left out: without a truth, nothing sets its threshold."""
    methods = [method for method in methods if method in METHODS]
    print_row("No interactions: runs that list anything", "Runs", *methods, header=True)
    for name in filter(NULLS.__contains__, names):
        large = len(recordings(NULLS[name](0))[0]) > LARGE
        draws = [NULLS[name](1000 + run) for run in range(FEWER_RUNS.get(name, RUNS))]
        cells = []
        for method in methods:
            if large and method == "pcmci":
                cells.append("not run")
                continue
            sizes = [len(METHODS[method](data).listed) for data in draws]
            share, mean = sum(map(bool, sizes)) / len(sizes), sum(sizes) / len(sizes)
            cells.append(f"{share:.0%} ({mean:.1f} a run)")
        print_row(name, len(draws), *cells)


def known(methods, names):
    counts = ["Pairs: true / listed / real", "Triads: true / listed / real"]
    print_row("Data", "Method", *counts, "AUROC", "AUPRC", "Seconds", "Chosen", header=True)
    for name in filter(DATASETS.__contains__, names):
        truth, data = DATASETS[name]()
        channels = recordings(data)[0]
        for method in methods:
            started = time.perf_counter()
            answers = _sindy_answers(data) if method == "sindy" else [METHODS[method](data)]
            seconds = time.perf_counter() - started
            best = max(answers, key=partial(_merit, truth))
            scores = max((areas(a.ranking, truth, channels) for a in answers), key=lambda s: s[1])
            regulators = name.startswith("dream3")
            tallies = [tally(best.listed, truth, order, regulators=regulators) for order in (2, 3)]
            scores = [f"{score:.3f}" for score in scores]
            print_row(name, method, *tallies, *scores, f"{seconds:.1f}", best.note)


def _sindy_answers(data):
    libraries = polynomial_libraries(data, (1, 2)) | {"powers to 4": powers}
    return list(sindy(data, libraries, ("map", "trapezoid", "central")))


def _merit(truth, answer):
    """F1 at the highest order that the truth has, less for whatever is listed above it."""
    order = 1 + max(len(sources) for _, sources in truth)
    above = sum(len(sources) >= order for _, sources in answer.listed)
    counts = tally(answer.listed, truth, order)
    return counts._replace(listed=counts.listed + above).f1


def main():
    tables = {"nulls": nulls, "known": known}
    wanted, methods, names = chosen(tables, [*METHODS, "sindy"], [*NULLS, *DATASETS])
    for table in wanted:
        tables[table](methods, names)
        print()


if __name__ == "__main__":
    main()
