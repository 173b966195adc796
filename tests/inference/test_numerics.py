"""The default rule's building blocks, against brute force and outside references."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.linalg import solve_triangular
from scipy.stats import false_discovery_control

import bayes_this
from bayes_this.fdr.bases import HIGHEST_POWER, Harmonics, Packed, Polynomials
from bayes_this.fdr.blocks import measure_gains
from bayes_this.fdr.jackknife import jackknife
from bayes_this.fdr.noise import Filter
from bayes_this.fdr.scoring import as_rows
from bayes_this.fdr.selection import benjamini_hochberg
from bayes_this.library import within
from tests.inference.systems import points, transients

pytestmark = pytest.mark.filterwarnings("error")

SYSTEMS = {"points": lambda: points(0, 5, 200), "runs": lambda: transients(0)}


@pytest.fixture(scope="module", params=SYSTEMS)
def outcome(request):
    return bayes_this.prepare(**SYSTEMS[request.param]()[1]).default.system.search(0).run()


def unit_design(outcome):
    """(rows, terms) the constant, and the others without it, all of unit norm."""
    columns = outcome.rows.columns(Packed.of(outcome.fit.terms)).T
    constant = columns[:, :1] / np.linalg.norm(columns[:, 0])
    columns = np.hstack([constant, columns[:, 1:] - constant @ (constant.T @ columns[:, 1:])])
    return columns / np.linalg.norm(columns, axis=0)


def least_squares(columns, target, ridge):
    """The coefficients, and the squared error with the ridge's penalty."""
    stacked, padded = np.vstack([columns, np.diag(ridge**0.5)]), np.append(target, 0 * ridge)
    coefficients = np.linalg.lstsq(stacked, padded)[0]
    return coefficients, np.sum((padded - stacked @ coefficients) ** 2)


def test_gains_equal_least_squares_with_and_without_each_block(outcome):
    design, target, layout = unit_design(outcome), outcome.rows.target, outcome.layout
    gains, optimum = measure_gains(outcome.fit, layout), outcome.fit.optimum
    for group, (first, end) in enumerate(pairwise(layout.firsts)):
        start, stop = layout.bounds[[first, end]]
        outside = (optimum.active < start) | (optimum.active >= stop)
        others, ridge = np.append(0, optimum.active[outside]), np.append(0, optimum.ridge[outside])
        without = least_squares(design[:, others], target, ridge)[1]
        lacking = least_squares(design[:, others], design[:, start], ridge)[1]
        assert gains.sparsity[group] == pytest.approx(lacking, rel=1e-4)
        for shell in range(first, end):
            block = np.arange(start, layout.bounds[shell + 1])
            both = design[:, np.append(block, others)]
            weights, error = least_squares(both, target, np.append(0 * block, ridge))
            assert gains.sizes[shell] == len(block)
            assert gains.energy[shell] == pytest.approx(without - error, 1e-4, 1e-7 * without)
            own = weights[: len(block)]
            assert np.allclose(gains.coefficients[shell, : len(own)], own, 1e-3, 1e-4 * error**0.5)


def test_the_jackknife_equals_refitting_without_each_block(outcome):
    rows, optimum, design = outcome.rows, outcome.fit.optimum, unit_design(outcome)
    held, ridge = np.append(0, optimum.active), np.append(0, optimum.ridge)
    columns, target = design[:, held], rows.target
    whole = least_squares(columns, target, ridge)[0]
    bounds = np.arange(len(rows) + 1) if rows.blocks is None else rows.blocks
    held_out, changes = np.empty(len(rows)), []
    for block in map(slice, bounds[:-1], bounds[1:]):
        refit = least_squares(np.delete(columns, block, 0), np.delete(target, block), ridge)[0]
        held_out[block] = target[block] - columns[block] @ refit
        changes.append(refit - whole)
    # These combinations of the columns give the coefficients, as products with the target.
    contrasts = np.zeros((len(optimum.active), design.shape[1]))
    contrasts[:, optimum.active] = optimum.inverse
    errors, slack = jackknife(rows, outcome.fit, contrasts), 1e-4 * held_out.std()
    assert np.allclose(errors.residual, target - columns @ whole, atol=slack)
    assert np.allclose(errors.held_out, held_out, atol=slack)
    assert np.allclose(errors.variances**0.5, np.linalg.norm(changes, axis=0)[1:], 1e-4, 0)


def test_the_screens_weights_undo_the_whitening(outcome):
    rows, terms = outcome.rows, Packed.of(outcome.fit.terms)
    white = np.random.default_rng(0).normal(size=len(rows))
    assert np.allclose(
        rows.raw_columns(terms) @ rows.transposed(white), rows.columns(terms) @ white
    )


@pytest.mark.parametrize("lines", [1, 4, 7])
@pytest.mark.parametrize("mix", [1 / 300, 1.0, np.inf])
def test_the_filter_solves_with_a_dense_cholesky_factor(mix, lines):
    rng, pieces = np.random.default_rng(0), np.array([0, 9, 10, 25])
    spans, raw = rng.uniform(0.5, 2, 25), rng.normal(size=(lines, 25))
    # Each piece has its own samples, one more than its steps.
    rates, starts = np.zeros((25, 28)), np.arange(25) + np.arange(3).repeat(np.diff(pieces))
    rates[np.arange(25), starts], rates[np.arange(25), starts + 1] = -1 / spans, 1 / spans
    observed = 1 / (1 + mix)
    lower = np.linalg.cholesky(observed * rates @ rates.T + (1 - observed) * np.diag(1 / spans))
    noise, white = Filter.of(spans, pieces, mix), solve_triangular(lower, raw.T, lower=True).T
    assert np.allclose(noise.whiten(raw.copy()), white)
    assert np.allclose(noise.whiten(raw[:, 9:].copy(), slice(9, None)), white[:, 9:])
    assert np.allclose(noise.transposed(raw[0]), solve_triangular(lower.T, raw[0]))


def columns_of(basis, terms, variables, channels=None):
    packed = Packed.of(terms)
    return basis.evaluate(packed, variables[packed.variables], channels or len(variables))


def powers_of(variable):
    return [(), *(((variable, power),) for power in range(1, HIGHEST_POWER + 1))]


def test_polynomials_are_orthonormal_on_the_data_and_of_their_degree():
    rng = np.random.default_rng(0)
    variables = np.array([rng.uniform(100, 101, 900), rng.normal(size=900), rng.gamma(3, size=900)])
    basis = Polynomials.of(variables)
    tables = [columns_of(basis, powers_of(variable), variables) for variable in range(3)]
    for values, table in zip(variables, tables, strict=True):
        assert np.allclose(table @ table.T / 900, np.eye(len(table)), atol=1e-6)
        for degree, column in enumerate(table):
            assert np.allclose(np.polynomial.Legendre.fit(values, column, degree)(values), column)
    product = columns_of(basis, [((0, 2), (2, 1), (1, 3))], variables)
    assert np.allclose(product, tables[0][2] * tables[2][1] * tables[1][3])


def test_three_distinct_values_have_only_three_polynomials():
    variables = np.random.default_rng(0).integers(3, size=(1, 200)).astype(float)
    table = columns_of(Polynomials.of(variables), powers_of(0), variables)
    assert np.allclose(table @ table.T / 200, np.diag(np.arange(len(table)) < 3))


def test_a_center_gives_plain_powers():
    variables = np.random.default_rng(0).normal(size=(1, 200))
    table = columns_of(Polynomials.of(variables, np.array([0.7])), powers_of(0), variables)
    distance = (variables - 0.7) / variables.std()
    assert np.allclose(table, distance ** np.arange(len(table))[:, None])


@pytest.mark.parametrize("group", [(), (1,), (1, 3), (0, 1, 3)])
def test_harmonics_agree_with_numpy_and_none_comes_twice(group):
    phases, basis = np.random.default_rng(0).uniform(-9, 9, (4, 50)), Harmonics()
    terms = [term for level in range(3) for term in basis.shell(2, group, level)]
    columns = columns_of(basis, terms, phases)
    for term, column in zip(terms, columns, strict=True):
        angle = sum(multiple * phases[variable] for variable, multiple in term)
        assert np.allclose(column, np.cos(angle) if term[0][1] > 0 else np.sin(angle))
        assert {variable for variable, _ in term} - {2} == set(group)
    assert len(np.unique(np.abs(columns).round(6), axis=0)) == len(terms)


@pytest.mark.parametrize("unlisted", [0, 20])
def test_adjusted_p_values_agree_with_scipy(unlisted):
    p_values = (np.random.default_rng(0).random(30) ** 4).round(3)  # with ties
    expected = false_discovery_control(np.append(p_values, np.ones(unlisted)))[:30]
    assert np.allclose(np.minimum(benjamini_hochberg(p_values, 30 + unlisted), 1), expected)


@pytest.mark.parametrize("share", [0, 0.03, 0.3])
def test_within_agrees_with_sets(share):
    groups = [group for size in (1, 2, 3) for group in combinations(range(6), size)]
    every = [(target, group) for target in range(6) for group in groups if target not in group]
    listed = np.random.default_rng(0).random(len(every)) < share
    larger = [effect for effect, chosen in zip(every, listed, strict=True) if chosen]
    expected = [any(t == u and {*g} < {*h} for u, h in larger) for t, g in every]
    targets, sources = zip(*every, strict=True)
    assert within(np.array(targets), as_rows(sources), listed).tolist() == expected
