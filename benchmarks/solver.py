"""The regressions against their peers, on one thread and the same problems.

    python -m benchmarks.solver

fastrvm's wheel brings its own OpenBLAS. On a machine with AVX-512, set OPENBLAS_CORETYPE=SkylakeX
so that it runs at its best.
"""

import time
import warnings

import numpy as np
import pandas as pd
from fastrvm._sparsebayes_bindings import Likelihood, SparseBayes
from pysindy import STLSQ
from sklearn.linear_model import ARDRegression
from threadpoolctl import threadpool_limits

import bayes_this
from bayes_this.simulate import Dynamics, box_points, random_hypergraph

SIZES = [(10, 300), (30, 1000)]
NOISE = 0.2


def seconds(work, budget=2.0):
    """The fastest of as many runs as fit in the budget, and at least two."""
    times = []
    while len(times) < 2 or sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def simulate(nodes, samples):
    rng = np.random.default_rng(0)
    truth = random_hypergraph(nodes, {2: round(1.5 * nodes), 3: round(2 * nodes / 3)}, rng)
    states = box_points(samples, nodes, rng)
    return truth, states, Dynamics(truth).derivatives(states, NOISE, rng)


def measure(nodes, samples):
    truth, states, targets = simulate(nodes, samples)
    library = bayes_this.Library(nodes)
    design = library.evaluate(states)
    without_constant, columns = np.asfortranarray(design[:, 1:]), targets.T.copy()
    unit_norm = design / np.linalg.norm(design, axis=0)
    posterior = bayes_this.ard(design, targets)

    def fastrvm():
        solver = SparseBayes(Likelihood.Gaussian, 15_000, True)
        return [solver.inference(without_constant, column) for column in columns]

    def scikit_learn():  # slow enough to time on three nodes
        return [ARDRegression().fit(without_constant, column) for column in columns[:3]]

    def pysindy():
        return STLSQ(threshold=0.1, alpha=1e-4, max_iter=500, unbias=False).fit(unit_norm, targets)

    def scoring():
        bayes_this.score_ranking(library, posterior.mean, truth)
        bayes_this.score_kept(library, posterior.credible(), truth)

    theirs = np.zeros((len(library), nodes), bool)
    for node, fit in enumerate(fastrvm()):
        theirs[(np.array(fit["relevant_idx"]) + 1) % len(library), node] = True
    same_this = (pysindy().coef_.T != 0) == (bayes_this.stls(design, targets) != 0)
    ard = seconds(lambda: bayes_this.ard(design, targets))
    this = seconds(lambda: bayes_this.stls(design, targets))
    peers = seconds(fastrvm), seconds(scikit_learn) * nodes / 3, seconds(pysindy)
    return {
        "ard, ms": 1e3 * ard,
        "fastrvm, ms": 1e3 * peers[0],
        "  times ard": peers[0] / ard,
        "  same support, %": 100 * np.mean(theirs[1:] == (posterior.mean[1:] != 0)),
        "ARDRegression, ms": 1e3 * peers[1],
        "  times ard ": peers[1] / ard,
        "stls, ms": 1e3 * this,
        "PySINDy STLSQ, ms": 1e3 * peers[2],
        "  times stls": peers[2] / this,
        "  same support, % ": 100 * same_this.mean(),
        "a trial's simulation, ms": 1e3 * seconds(lambda: simulate(nodes, samples), 0.5),
        "a trial's fit (library and ard), ms": 1e3
        * seconds(lambda: bayes_this.ard(library.evaluate(states), targets)),
        "a trial's scoring, ms": 1e3 * seconds(scoring, 0.5),
    }


def main():
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        table = {f"n={nodes}, N={samples}": measure(nodes, samples) for nodes, samples in SIZES}
    print(pd.DataFrame(table).round(2).to_string())


if __name__ == "__main__":
    main()
