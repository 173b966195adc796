import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.stats import multivariate_normal
from threadpoolctl import threadpool_info, threadpool_limits

from bayes_this import InputError, Library, ard, stls, whiten
from tests.inference.systems import points


def regression(seed, nodes=6, samples=120, noise=0.2):
    data = points(seed, nodes, samples, noise)[1]
    return Library(nodes).evaluate(data["states"]), data["derivatives"]


def dense_evidence(design, target, precision, noise_sd):
    """Eq. 6, in a basis that is orthogonal to the constant."""
    basis = null_space(design[:, :1].T)
    columns = basis.T @ design[:, 1:] / np.sqrt(precision[1:])
    vectors, values, _ = np.linalg.svd(columns)
    variances = noise_sd**2 + np.pad(values**2, (0, len(columns) - len(values)))
    return (
        multivariate_normal(cov=1).logpdf(vectors.T @ basis.T @ target / np.sqrt(variances)).sum()
        - 0.5 * np.log(variances).sum()
    )


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(40, 150), st.sampled_from([None, 0.3]))
def test_the_posterior_equals_the_dense_formulas(seed, samples, noise_sd):
    design, targets = regression(seed, samples=samples)
    fit = ard(design, targets, noise_sd=noise_sd)
    assert fit.converged.all()
    assert noise_sd is None or np.allclose(fit.noise_sd, noise_sd)
    for node, target in enumerate(targets.T):
        active, beta = np.isfinite(fit.precision[:, node]), fit.noise_sd[node] ** -2
        columns = design[:, active]
        covariance = np.linalg.inv(
            np.diag(fit.precision[active, node]) + beta * columns.T @ columns
        )
        assert np.allclose(fit.covariance(node)[np.ix_(active, active)], covariance, 1e-8, 1e-12)
        assert np.allclose(fit.mean[active, node], beta * covariance @ columns.T @ target, 1e-8)
        assert not fit.mean[~active, node].any()
        for place, sd in enumerate(fit.sd[active, node]):
            rest = np.arange(len(covariance)) != place
            cross, others = covariance[place, rest], covariance[np.ix_(rest, rest)]
            conditional = covariance[place, place] - cross @ np.linalg.solve(others, cross)
            assert sd**2 == pytest.approx(conditional, rel=1e-7)
        evidence = dense_evidence(design, target, fit.precision[:, node], fit.noise_sd[node])
        assert fit.evidence[node] == pytest.approx(evidence, abs=1e-7)


def test_no_single_change_raises_the_evidence():
    design, targets = regression(0, nodes=4, samples=50)
    fit = ard(design, targets[:, 0])
    precision, noise = fit.precision[:, 0], fit.noise_sd[0]
    for term in range(1, len(precision)):
        for value in [*np.logspace(-2, 4, 7), np.inf]:
            changed = np.where(np.arange(len(precision)) == term, value, precision)
            assert dense_evidence(design, targets[:, 0], changed, noise) < fit.evidence[0] + 1e-5
    for factor in (0.97, 1.03):
        assert dense_evidence(design, targets[:, 0], precision, noise * factor) < fit.evidence[0]


@pytest.mark.parametrize("noise", [0.1, 1e-4])
@pytest.mark.parametrize("scatter", [1, 1e-2, 1e-4, 1e-7, 0])
def test_the_evidence_never_falls_on_near_singular_libraries(scatter, noise):
    rng = np.random.default_rng(1)
    states = rng.normal(size=(40, 1)) + scatter * rng.normal(size=(40, 5))
    design = Library(5).evaluate(states)
    target = np.sin(states[:, 0]) + states[:, 1] * states[:, 2] + noise * rng.normal(size=40)
    fits = [ard(design, target, max_steps=steps) for steps in range(60)]
    dense = [dense_evidence(design, target, f.precision[:, 0], f.noise_sd[0]) for f in fits]
    assert np.diff(dense).min() > -1e-6
    assert np.allclose([fit.evidence[0] for fit in fits], dense, atol=1e-3)
    assert not fits[1].converged[0]
    assert ard(design, target).converged[0]


def test_exact_data_give_the_exact_terms():
    design = regression(0)[0]
    fit = ard(design, np.column_stack([2 + design[:, 3] - 4 * design[:, 12], np.full(120, 5.0)]))
    expected = np.zeros(fit.mean.shape)
    expected[[0, 3, 12, 0], [0, 0, 0, 1]] = 2, 1, -4, 5
    assert np.allclose(fit.mean, expected, atol=1e-8)
    assert ((fit.mean != 0) == (expected != 0)).all()


def test_the_support_agrees_with_fastrvm():
    peer = pytest.importorskip("fastrvm._sparsebayes_bindings")
    design, targets = regression(3, nodes=10, samples=300)
    ours, theirs = ard(design, targets).mean != 0, np.zeros((66, 10), bool)
    for node in range(10):
        solver = peer.SparseBayes(peer.Likelihood.Gaussian, 15_000, True)
        fit = solver.inference(np.asfortranarray(design[:, 1:]), targets[:, node].copy())
        theirs[(np.array(fit["relevant_idx"]) + 1) % 66, node] = True
    assert (ours[1:] == theirs[1:]).mean() > 0.99


def test_whitening_gives_generalised_least_squares():
    design, targets = regression(0)
    covariance = 0.6 ** np.abs(np.subtract.outer(np.arange(120), np.arange(120)))
    fit = ard(whiten(design, covariance), whiten(targets, covariance), noise_sd=1)
    active = np.isfinite(fit.precision[:, 0])
    weighted = np.linalg.solve(covariance, design[:, active]).T
    precision = weighted @ design[:, active] + np.diag(fit.precision[active, 0])
    assert np.allclose(fit.mean[active, 0], np.linalg.solve(precision, weighted @ targets[:, 0]))
    with pytest.raises(InputError, match="positive definite"):
        whiten(design, -covariance)


@pytest.mark.parametrize("samples", [20, 120])
def test_stls_follows_its_definition(samples):
    design, targets = regression(2, samples=samples)
    norms, limits = np.linalg.norm(design, axis=0), [0.1, 1.0, 100]
    for limit, fit in zip(limits, stls(design, targets, limits), strict=True):
        for node, target in enumerate(targets.T):
            kept = np.ones(len(norms), bool)
            for _ in norms:
                columns, values = design[:, kept] / norms[kept], np.zeros(len(norms))
                gram = columns.T @ columns + 1e-4 * np.eye(kept.sum())
                values[kept] = np.linalg.solve(gram, columns.T @ target)
                kept = np.abs(values) >= limit
            assert np.allclose(fit[:, node], values / norms)


@pytest.mark.parametrize("solver", [ard, stls])
def test_bad_regressions_are_refused(solver):
    design, targets = regression(0)
    with pytest.raises(InputError, match="120 rows and the targets have 119"):
        solver(design, targets[1:])
    with pytest.raises(InputError, match="too few"):
        solver(design[:2], targets[:2])
    with pytest.raises(InputError, match="GiB"):
        solver(np.ones((3, 30_000)), np.ones(3))
    targets[7, 2] = np.nan
    with pytest.raises(InputError, match="row 7, column 2"):
        solver(design, targets)


def test_the_callers_blas_threads_are_given_back():
    design, targets = regression(0)
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        fits = list(pool.map(lambda _: ard(design, targets).mean, range(40)))
        assert threadpool_info() == before
    assert all(np.array_equal(fit, fits[0]) for fit in fits)


def test_importing_is_light_and_never_brings_dask():
    code = """
import sys, bayes_this
assert "numpy" not in sys.modules
for name in bayes_this.__all__: getattr(bayes_this, name)
assert not {"dask", "hoi_dask"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
