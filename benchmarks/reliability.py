"""How often the inference is right, on fresh random hypergraphs, beside the paper's rule.

    python -m benchmarks.reliability [rules] [nulls] [pairs] [dynamics] [verdicts]

Scores are means over runs, as F1 / false discovery rate, of triads unless a table says otherwise.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

import bayes_this
from bayes_this.simulate import (
    Dynamics,
    box_points,
    flag_complex,
    random_hypergraph,
)
from benchmarks.harness import print_row

PAPER = {"method": "credible", "difference_order": 6}
UNDIRECTED, DIFFUSIVE = {"undirected": True}, {"diffusive": True}


def points(rng, nodes=10, samples=300, noise=0.1, side=1.0, model="kuramoto", counts=None, **kind):
    """Measured derivatives in a box, with Fig. 7's mean degrees of 3 and 2."""
    counts = counts or {2: round(1.5 * nodes), 3: round(2 * nodes / 3)}
    dynamics = Dynamics(random_hypergraph(nodes, counts, rng, **kind), model)
    states = dynamics.center + box_points(samples, nodes, rng, side=side)
    derivatives = dynamics.derivatives(states, noise, rng)
    return dynamics.hypergraph, {"states": states, "derivatives": derivatives}


def contracting_starts(rng, dynamics, count, duration):
    """Points on the surface of [-1, 1]ⁿ; first those that are inside it after `duration`."""
    starts = box_points(30 * count, dynamics.hypergraph.nodes, rng)
    starts /= np.abs(starts).max(axis=1, keepdims=True)
    ends = dynamics.trajectories(starts, duration, 2, substeps=20)[:, -1]
    return starts[np.argsort(np.abs(ends).max(axis=1) > 1, kind="stable")[:count]]


def transients(rng, noise=0.001, runs=30, scale=0.5):
    """Fig. 5c: noisy trajectories, and no derivatives."""
    dynamics = Dynamics(random_hypergraph(8, {2: 11, 3: 6}, rng).scaled(triads=2))
    starts = scale * contracting_starts(rng, dynamics, runs, 0.6)
    paths = dynamics.trajectories(starts, 0.01, 61, observation_noise=noise, seed=rng)
    return dynamics.hypergraph, {"states": paths, "dt": 0.01}


def other_transients(rng, model):
    truth = random_hypergraph(8, {2: 16, 3: 10}, rng, directed=True, spread=0.5)
    dynamics = Dynamics(truth, model)
    starts = dynamics.center + box_points(30, 8, rng, side=0.8)
    paths = dynamics.trajectories(starts, 0.02, 61, observation_noise=0.001, seed=rng)
    return truth, {"states": paths, "dt": 0.02}


def driven(rng, kicks=1.0, damping=2, weights=(0.3, 0.5), model="kuramoto", dt=0.04, noise=0.0):
    """One long recording of eight damped nodes, which only noise keeps moving."""
    truth = random_hypergraph(8, {2: 11, 3: 6}, rng).scaled(*weights)
    dynamics = Dynamics(truth, model, damping)
    start = np.full(8, dynamics.center)
    path = dynamics.trajectories(
        start, dt, 200_000, process_noise=kicks, observation_noise=noise, substeps=2, seed=rng
    )
    return truth, {"states": path, "dt": dt}


def with_central_differences(rng):
    truth, data = driven(rng)
    slopes = bayes_this.differentiate(**data)
    return truth, {"states": slopes.states, "derivatives": slopes.derivatives}


def with_any_weights(rng):
    return driven(rng, weights=(rng.uniform(0.1, 0.8), rng.uniform(0.3, 1.0)))


def with_hidden_nodes(rng):
    truth, data = driven(rng)
    seen = [[t, *sources] for t, sources in truth.items() if max(t, *sources) < 6]
    return truth.of(6, seen, directed=True), data | {"states": data["states"][:, :6]}


def synchronizing(rng, coupling):
    """Fig. 2: strong coupling draws the trajectories together."""
    truth = random_hypergraph(10, {2: 14, 3: 6}, rng)
    starts = contracting_starts(rng, Dynamics(truth.scaled(1 / 2.8, 1 / 2.8)), 50, 0.7)
    dynamics = Dynamics(truth.scaled(coupling / 2.8, coupling / 1.8))
    paths = dynamics.trajectories(starts, 0.1, 8, substeps=20)
    return truth, {"states": paths, "derivatives": dynamics.derivatives(paths, 0.4, rng)}


def swapped(rng, swaps=7, strength=1.0, noise=0.001, model="kuramoto"):
    """Fig. 6: triads on nodes that lack the matching pairs."""
    truth = flag_complex(15, 37, rng).swapped(swaps).normalized(strength)
    dynamics = Dynamics(truth, model)
    states = dynamics.center + box_points(600, 15, rng)
    return truth, {"states": states, "derivatives": dynamics.derivatives(states, noise, rng)}


def results(data, rules):
    """Settings that only change the decision share their fits."""
    fits = {}
    for rule in rules:
        problem, method = bayes_this.prepare(**data, **rule), rule.get("method")
        if method not in fits:
            fits[method] = bayes_this.fit_nodes(problem, range(problem.nodes))
        yield bayes_this.combine(problem, fits[method])


def false_pairs(edges, truth):
    """The share of the listed pairs whose source drives the target neither alone nor in a group."""
    real = {(target, (source,)) for target, sources in truth.items() for source in sources}
    pairs = edges[edges["order"] == 2]
    return np.mean(
        [pair not in real for pair in zip(pairs.target, pairs.sources, strict=True)] or 0
    )


def trials(system, runs, *rules):
    """A frame of scores for each rule, all on the same data."""
    rows = [[] for _ in rules]
    for seed in range(1000, 1000 + runs):
        truth, data = system(np.random.default_rng(seed))
        for own, result in zip(rows, results(data, rules), strict=True):
            unguarded = pd.concat([result.edges, result.withheld])
            extra = {
                "verdict": result.verdict.code,
                "triads": (result.edges["order"] == 3).sum(),
                "false_pairs": false_pairs(result.edges, truth),
                "unguarded": bayes_this.score_edges(unguarded, truth)["fdr_3"],
            }
            own.append(bayes_this.score_edges(result.edges, truth) | extra)
    return [pd.DataFrame(own) for own in rows]


def compare(cases):
    print_row("Data", "Runs", "Paper's rule", "Default", "Undirected", "Pairs' FDR", header=True)
    for name, system, runs, settings in cases:
        order = settings.get("order", 3)
        rules = [PAPER | {"order": order}, settings]
        if "directed" not in name:
            rules.append(settings | UNDIRECTED)
        means = [frame.mean(numeric_only=True) for frame in trials(system, runs, *rules)]
        cells = [f"{mean[f'f1_{order}']:.2f} / {mean[f'fdr_{order}']:.2f}" for mean in means]
        print_row(name, runs, *cells, *[""] * (3 - len(cells)), f"{means[1]['false_pairs']:.2f}")


def rules():
    sizes = [(10, 300, 0.1, 100), (10, 70, 0.1, 100), (10, 60, 0.1, 100), (10, 200, 0.5, 100)]
    sizes += [(30, 1000, 0.2, 20), (30, 250, 0.2, 20)]
    compare(
        [
            *(
                (f"n={n}, N={N}, σ={sd}", partial(points, nodes=n, samples=N, noise=sd), runs, {})
                for n, N, sd, runs in sizes
            ),
            (
                "Order 4, N=600",
                partial(points, samples=600, counts={2: 15, 3: 7, 4: 3}),
                20,
                {"order": 4},
            ),
            *(
                (f"Fig. 5c, noise {noise}", partial(transients, noise=noise), 40, {})
                for noise in (0, 0.001, 0.005)
            ),
            ("Fig. 5c, noise 0.001, diffusive", transients, 40, DIFFUSIVE),
            ("Noise-driven", driven, 20, {}),
            ("Noise-driven, given central differences", with_central_differences, 5, {}),
        ]
    )


def nulls():
    print_row(
        "No triads: runs that report one",
        "Runs",
        "Paper's rule",
        "Default",
        "Undirected",
        header=True,
    )
    for nodes, samples, runs in [(10, 300, 100), (30, 1000, 20)]:
        for noise in (0.01, 0.1, 0.5):
            system = partial(
                points, nodes=nodes, samples=samples, noise=noise, counts={2: 3 * nodes // 2}
            )
            shares = [(f["triads"] > 0).mean() for f in trials(system, runs, PAPER, {}, UNDIRECTED)]
            print_row(f"n={nodes}, N={samples}, σ={noise}", runs, *(f"{s:.0%}" for s in shares))


def pairs():
    print_row(
        "Fig. 6: pairwise F1",
        "Paper's rule",
        "Induced kept",
        "Induced removed",
        "Runs harmed",
        header=True,
    )
    cases = {
        "7 swaps": {},
        "3 swaps": {"swaps": 3},
        "No swaps": {"swaps": 0},
        "7 swaps, σ=0.1": {"noise": 0.1},
        "7 swaps, c=8": {"strength": 8},
        "7 swaps, lotka-volterra": {"model": "lotka-volterra"},
        "7 swaps, sis": {"model": "sis"},
    }
    for name, case in cases.items():
        paper = PAPER | {"level": 0.9545}
        kept = UNDIRECTED | {"remove_induced": False}
        scores = [f["f1_2"] for f in trials(partial(swapped, **case), 20, paper, kept, UNDIRECTED)]
        harmed = f"{(scores[2] < scores[1]).sum()} of 20"
        print_row(name, *(f"{score.mean():.2f}" for score in scores), harmed)


def dynamics():
    uneven = {"directed": True, "spread": 0.5, "counts": {2: 30, 3: 20}, "side": 0.8, "noise": 0.05}
    models = ("kuramoto", "lotka-volterra", "sis")
    compare(
        [
            *(
                (f"{m}, directed, points", partial(points, model=m, **uneven), 40, {})
                for m in models
            ),
            *(
                (f"{m}, directed, trajectories", partial(other_transients, model=m), 20, {})
                for m in models
            ),
            (
                "lotka-volterra, noise-driven",
                partial(driven, kicks=0.5, model="lotka-volterra"),
                8,
                {},
            ),
            ("sis, noise-driven", partial(driven, kicks=0.7, weights=(1, 2), model="sis"), 8, {}),
            ("kuramoto, noise-driven, noise 0.1 added", partial(driven, noise=0.1), 8, {}),
            (
                "kuramoto, noise-driven, weights 1",
                partial(driven, kicks=1.5, damping=5, weights=(1, 1)),
                8,
                {},
            ),
            ("kuramoto, noise-driven, weights drawn at random", with_any_weights, 10, {}),
        ]
    )


def verdicts():
    """The triads' verdict beside their false discovery rate, with and without those withheld."""
    cases = [(f"Fig. 2, K={k}", partial(synchronizing, coupling=k), 20) for k in (1, 5, 10, 16)]
    cases += [(f"Box of side {side}", partial(points, side=side), 20) for side in (0.1, 2, 3)]
    cases += [(f"Fig. 5c, {n} trajectories", partial(transients, runs=n), 20) for n in (10, 5)]
    cases += [("Noise-driven, 2 of 8 nodes hidden", with_hidden_nodes, 8)]
    cases += [("Noise-driven, phases slip", partial(driven, damping=1, weights=(1, 0.5)), 3)]
    cases += [("Noise-driven, dt=0.3", partial(driven, dt=0.3), 3)]
    columns = "F1 / FDR", "FDR under `enough`", "FDR with the withheld", "Pairs' FDR"
    print_row("Data", "Verdicts", *columns, header=True)
    for name, system, runs in cases:
        (own,) = trials(system, runs, {})
        counts = ", ".join(f"{code} {n}" for code, n in own["verdict"].value_counts().items())
        mean, enough = own.mean(numeric_only=True), own["fdr_3"][own["verdict"] == "enough"]
        rates = [f"{enough.mean():.2f}" if len(enough) else ""]
        rates += [f"{mean[column]:.2f}" for column in ("unguarded", "false_pairs")]
        print_row(name, counts, f"{mean['f1_3']:.2f} / {mean['fdr_3']:.2f}", *rates)


def main(names):
    tables = {table.__name__: table for table in (rules, nulls, pairs, dynamics, verdicts)}
    for name in names or tables:
        tables[name]()
        print()


if __name__ == "__main__":
    main(sys.argv[1:])
