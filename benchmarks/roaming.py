"""The inference on systems that range far from any one state, beside its peers.

    python -m benchmarks.roaming [systems] [nulls] [public] [large]
        [default] [paper] [this] [sindy] [told] [DATA ...]

Words choose the tables, the methods, and the data by the start of their names; by default, all.
`paper` is the paper's rule. `this` is THIS, and `sindy` is PySINDy with polynomials or, for phases,
sines of their differences. `told` is PySINDy with the true coupling functions. The last three get
the threshold and library that the truth favours in each run, and their seconds include that search.
`large` times the whole `hoi-dask infer` command on 100 nodes, with our rule only.
"""

import time
from functools import partial

import numpy as np

import bayes_this
import hoi_dask
from bayes_this.simulate import SYSTEMS, record
from bayes_this.simulate.recipes import RECIPES
from benchmarks import public_series
from benchmarks.answers import as_item, items, node_names, recordings, tally
from benchmarks.harness import WORK, chosen, print_row, time_job
from benchmarks.reliability import PAPER, points
from benchmarks.sindy_peer import (
    Terms,
    phase_differences,
    polynomial_libraries,
    polynomials,
    sindy,
)
from hoi_dask.runtime.storage import read_csv

RUNS, PEER_RUNS, NULL_RUNS = 10, 3, 20
FEWER_NULL_RUNS = {"rossler": 5, "van-der-pol": 5}  # several channels to a node are slow
UNCOUPLED_SAMPLES = 4000  # at most; with pairs, which might pass for triads, nothing is cut
LARGE_KINDS, LARGE_SIZE = ("oscillators", "logistic-maps"), {"nodes": 100, "samples": 20_000}
COUPLED_CHANNELS = {"rossler": slice(0, None, 3), "van-der-pol": slice(1, None, 2)}
THIS_THRESHOLDS = np.geomspace(1e-3, 300, 23)
# A step that gives about 200 samples a cycle, and so 20 to 30 cycles in OVERSAMPLED samples.
FINE_STEPS = {"oscillators": 0.016, "rossler": 0.03, "lorenz96": 0.008, "van-der-pol": 0.03}
OVERSAMPLED = 5000


def _system(kind, seed, **options):
    made = record(kind, seed, **options)
    return set(made.truth.items()), made.arguments


def _box(side, seed):
    truth, data = points(np.random.default_rng(seed), samples=2000, side=side)
    return set(truth.items()), data | {"phases": True}


CASES = {kind: partial(_system, kind) for kind in SYSTEMS}
CASES |= {f"box of side {side}": partial(_box, side) for side in (3, 4, 5, 6)}
PUBLIC = {
    "malizia, species": public_series.malizia_species,
    "malizia, rossler": public_series.malizia_rossler,
    "eeg, 64 channels": lambda: (None, public_series.eeg()),
    "eeg, 7 zones": lambda: (None, public_series.eeg() | {"nodes": public_series.eeg_zones()}),
    "gut": lambda: (None, public_series.gut()),
}


# Each method returns the lists of hyperedges among which the truth may choose.


def default(name, data):
    return [items(bayes_this.infer(**data).edges)]


def paper(name, data, **rule):
    """The paper's methods know only channels, so their hyperedges are mapped to nodes."""
    node = dict(zip(recordings(data)[0], node_names(data), strict=True))
    plain = {key: value for key, value in data.items() if key not in ("nodes", "abundances")}
    if len(recordings(data)[1][0]) <= PAPER["difference_order"]:  # gut's runs have four samples
        rule |= {"difference_order": 2}
    found = items(bayes_this.infer(**plain, **PAPER | rule).edges)
    return [{as_item(node[target], map(node.get, sources)) for target, sources in found}]


def this(name, data):
    return [paper(name, data, method="stls", threshold=value)[0] for value in THIS_THRESHOLDS]


def generic_sindy(name, data):
    if data.get("phases"):
        return _sindy(name, data, {"sines": phase_differences})
    libraries = polynomial_libraries(data, (2, 3, 4))
    if "nodes" in data:  # only one channel of each node is coupled; fitting the rest is slow
        coupled = COUPLED_CHANNELS.get(name, COUPLED_CHANNELS["rossler"])
        libraries = {key: partial(_only, coupled, own) for key, own in libraries.items()}
    return _sindy(name, data, libraries)


def _only(channels, library, states):
    return [terms._replace(targets=terms.targets[channels]) for terms in library(states)]


def told_sindy(name, data):
    library = {
        "genes": partial(_products, lambda x: x**4 / (1 + x**4)),
        "species": partial(_products, lambda x: x / (0.5 + x)),
        "logistic-maps": partial(_products, lambda x: x * (1 - x)),
        "lorenz96": partial(polynomials, degree=2),
        "rossler": _rossler_terms,
        "neural-masses": _neural_terms,
        "van-der-pol": _van_der_pol_terms,
        "double-wells": _double_well_terms,
    }.get(name, phase_differences)
    return _sindy(name, data, {"told": library})


def _sindy(name, data, libraries):
    scheme = "given" if "derivatives" in data else "map" if "maps" in name else "trapezoid"
    return (answer.listed for answer in sindy(data, libraries, [scheme]))


def _with_states(states, terms):
    alone = [[channel] for channel in range(states.shape[1])]
    return terms._replace(values=np.hstack([states, terms.values]), members=alone + terms.members)


def _products(signal, states):
    return [_with_states(states, polynomials(signal(states), 2)[0])]


def _rossler_terms(states):
    """Only the equations of the x are coupled, and only by the other x."""
    xs = list(range(0, states.shape[1], 3))
    members = [[j, k] for j in xs for k in xs if j != k]
    values = np.column_stack([states[:, j] ** 2 * states[:, k] for j, k in members])
    return [_with_states(states, Terms(values, members, xs))]


def _neural_terms(states):
    """Each unit's firing rate, alone and gated by each other unit."""
    units = list(range(states.shape[1]))
    firing, gates = np.tanh(2 * states), 1 / (1 + np.exp(-4 * states))
    gated = [[j, k] for j in units for k in units if j > k]
    values = np.column_stack([firing, *(gates[:, j] * firing[:, k] for j, k in gated)])
    return [_with_states(states, Terms(values, [[unit] for unit in units] + gated, units))]


def _van_der_pol_terms(states):
    """The velocities' equations: each node's x²·v, and one node's x times another's v."""
    xs, vs = (list(range(first, states.shape[1], 2)) for first in (0, 1))
    members = [[x, x, x + 1] for x in xs] + [[x, v] for x in xs for v in vs if x > v]
    values = np.column_stack([states[:, group].prod(axis=1) for group in members])
    return [_with_states(states, Terms(values, members, vs))]


def _double_well_terms(states):
    """For each unit: its cube, a cubic spring to each other unit, and the gaps between those."""
    units, libraries = range(states.shape[1]), []
    for unit in units:
        others = [other for other in units if other != unit]
        couples = [[j, k] for j in others for k in others if j > k]
        springs = (states[:, others] - states[:, [unit]]) ** 3
        gaps = (np.abs(states[:, j] - states[:, k]) - 1 for j, k in couples)
        values = np.column_stack([states[:, unit] ** 3, springs, *gaps])
        members = [[unit], *([other] for other in others), *couples]
        libraries.append(_with_states(states, Terms(values, members, [unit])))
    return libraries


METHODS = {
    "default": default,
    "paper": paper,
    "this": this,
    "sindy": generic_sindy,
    "told": told_sindy,
}


def systems(methods, names):
    print_row("Triads: F1 / FDR (seconds a run)", *methods, header=True)
    for name in filter(CASES.__contains__, names):
        print_row(name, *(_scores(name, method) for method in methods))


def _scores(name, method):
    rows = []
    for seed in range(1000, 1000 + (RUNS if method in ("default", "paper") else PEER_RUNS)):
        truth, data = CASES[name](seed)
        started = time.perf_counter()
        tried = []
        for listed in METHODS[method](name, data):
            tried.append(tally(listed, truth, 3))
            if tried[-1].f1 == 1:  # no need to try the larger libraries
                break
        best = max(tried, key=lambda counts: counts.f1)
        rows.append((best.f1, best.fdr, time.perf_counter() - started))
    f1, fdr, seconds = np.transpose(rows)
    return f"{f1.mean():.2f} / {fdr.mean():.2f} ({np.median(seconds):.1f})"


def nulls(methods, names):
    """Only for the methods that need no truth to choose their list."""
    methods = [method for method in methods if method in ("default", "paper")]
    print_row(
        "No triads: runs that list one", "Couplings", "Samples", "Runs", *methods, header=True
    )
    for kind in filter(SYSTEMS.__contains__, names):
        runs = FEWER_NULL_RUNS.get(kind, NULL_RUNS)
        samplings = {kind: {"samples": RECIPES[kind].samples}}
        if kind in FINE_STEPS:
            samplings[f"{kind}, oversampled"] = {"dt": FINE_STEPS[kind], "samples": OVERSAMPLED}
        couplings = {"none": 0} if kind == "lorenz96" else {"none": 0, "pairs only": 1}
        for name, sampling in samplings.items():
            for label, pairs in couplings.items():
                options = sampling | {"pairs": pairs, "triads": 0}
                if name == kind and not pairs:
                    options["samples"] = min(options["samples"], UNCOUPLED_SAMPLES)
                draws = [_system(kind, 1000 + run, **options)[1] for run in range(runs)]
                shares = (_false_alarms(kind, draws, method) for method in methods)
                print_row(name, label, options["samples"], runs, *shares)


def _false_alarms(kind, draws, method):
    lists = [METHODS[method](kind, data)[0] for data in draws]
    return f"{np.mean([tally(listed, set(), 3).listed > 0 for listed in lists]):.0%}"


def public(methods, names):
    """Counts are true / listed / real, or only those listed where there is no truth."""
    print_row("Data", "Method", "Pairs", "Triads", "Seconds", header=True)
    for name in filter(PUBLIC.__contains__, names):
        truth, data = PUBLIC[name]()
        for method in filter(_affordable(truth, data).__contains__, methods):
            started = time.perf_counter()
            lists = list(METHODS[method](name, data))
            seconds = time.perf_counter() - started
            best = max(lists, key=lambda listed: [tally(listed, truth or (), o).f1 for o in (3, 2)])
            counts = [tally(best, truth or (), order) for order in (2, 3)]
            print_row(name, method, *(c if truth else c.listed for c in counts), f"{seconds:.1f}")


def _affordable(truth, data):
    """The peers fit every term at once, which takes too long for many channels."""
    if len(recordings(data)[0]) > 30:
        return ["default"]
    return ["default", "paper", "this", "sindy"] if truth else ["default", "paper"]


def large(methods, names):
    """From a CSV file to the report, in a process of its own."""
    if "default" not in methods:
        return
    title = "{nodes} nodes, {samples:,} samples".format(**LARGE_SIZE)
    print_row(title, "Triads: F1 / FDR", "Time and peak memory", header=True)
    for kind in filter(LARGE_KINDS.__contains__, names):
        made = hoi_dask.simulate_dynamics(
            WORK / f"large-{kind}", kind, overwrite=True, seed=1000, **LARGE_SIZE
        )
        timing = time_job(*made.command)
        counts = tally(_stored_items(WORK / "result/edges.csv"), _stored_items(made.truth), 3)
        print_row(kind, f"{counts.f1:.2f} / {counts.fdr:.2f}", timing)


def _stored_items(path):
    table = read_csv(str(path))
    return items(table.assign(sources=[sources.split(";") for sources in table["sources"]]))


def main():
    tables = {"systems": systems, "nulls": nulls, "public": public, "large": large}
    wanted, methods, names = chosen(tables, METHODS, [*CASES, *PUBLIC])
    for table in wanted:
        tables[table](methods, names)
        print()


if __name__ == "__main__":
    main()
