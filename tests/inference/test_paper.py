from itertools import combinations_with_replacement
from math import comb

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import auc, precision_recall_curve, roc_auc_score

import bayes_this
from bayes_this import InputError, Library, ard, predictive_check
from bayes_this.simulate import Dynamics, box_points, flag_complex
from tests.inference.systems import found, points, transients


@pytest.mark.parametrize("order", [2, 3, 4])
def test_the_library_holds_every_monomial_about_the_center(order):
    states, library = box_points(9, 4, 0), Library(4, order)
    design = library.evaluate(states, center=[1, 2, 3, 4])
    members = [tuple(sorted(term[term >= 0])) for term in library.terms]
    expected = [m for d in range(order) for m in combinations_with_replacement(range(4), d)]
    assert sorted(members) == sorted(expected)
    assert members[0] == ()
    for column, group, orders in zip(design.T, members, library.orders, strict=True):
        assert np.allclose(column, (states - [1, 2, 3, 4])[:, list(group)].prod(axis=1))
        for node in range(4):
            is_edge = group and len({node, *group}) == len(group) + 1
            assert orders[node] == (len(group) + 1 if is_edge else 0)


def test_the_closed_form_check_equals_algorithm_1():
    rng, library, noise, draws = np.random.default_rng(0), Library(5), 0.3, 20_000
    data = points(4, 5, 60, noise, side=0.6)[1]
    design, targets = library.evaluate(data["states"]), data["derivatives"]
    pairwise = ard(design[:, :6], targets, noise_sd=noise)
    observed, replicated = np.empty((2, 5, draws))
    for node in range(5):
        triadic = library.orders[:, node] == 3
        first, second = design[:, ~triadic], design[:, triadic]
        basis = np.linalg.qr(second - first @ np.linalg.lstsq(first, second)[0])[0]
        sampled = rng.multivariate_normal(pairwise.mean[:, node], pairwise.covariance(node), draws)
        observed[node] = (((targets[:, node] - sampled @ design[:, :6].T) @ basis) ** 2).sum(axis=1)
        replicated[node] = ((rng.normal(0, noise, (draws, 60)) @ basis) ** 2).sum(axis=1)
    check = predictive_check(library, design, targets, noise)
    assert 0.02 < check.p_value < 0.98
    assert np.allclose(check.node_p_values, (replicated >= observed).mean(axis=1), atol=0.012)
    assert check.p_value == pytest.approx(np.mean(replicated.sum(0) >= observed.sum(0)), abs=0.012)


def test_without_a_noise_level_the_check_is_a_nested_f_test():
    library, data = Library(5), points(1, 5, 60, 0.3)[1]
    design, targets = library.evaluate(data["states"]), data["derivatives"]
    check = predictive_check(library, design, targets)
    for node, target in enumerate(targets.T):
        full = np.linalg.lstsq(design, target)[1][0]
        nested = np.linalg.lstsq(design[:, library.orders[:, node] < 3], target)[1][0]
        statistic = (nested - full) / comb(4, 2) / (full / (60 - 21))
        assert check.node_p_values[node] == pytest.approx(stats.f.sf(statistic, 6, 39))


def test_the_pooled_f_test_is_uniform_on_pairwise_data_with_uneven_noise():
    rng, library = np.random.default_rng(0), Library(5)
    design = library.evaluate(box_points(50, 5, rng))
    noise = rng.normal(size=(200, 50, 5)) * [1, 1, 10, 100, 0.1]
    p_values = [predictive_check(library, design, design[:, 1:6] + e).p_value for e in noise]
    assert stats.kstest(p_values, "uniform").pvalue > 0.05


def test_scores_agree_with_scikit_learn_and_with_sets():
    truth, library = points(0)[0], Library(10)
    real, candidate = truth.mask(library), library.orders > 0
    strength = np.random.default_rng(0).normal(size=real.shape) + 1.5 * real
    scores = bayes_this.score_ranking(library, strength, truth)
    for ending, among in {"": candidate, "_3": library.orders == 3}.items():
        labels, sizes = real[among], np.abs(strength[among])
        precision, recall, _ = precision_recall_curve(labels, sizes)
        assert scores[f"auroc{ending}"] == pytest.approx(roc_auc_score(labels, sizes))
        assert scores[f"auprc{ending}"] == pytest.approx(auc(recall, precision))
    kept = (strength > 1) & (library.orders == 3)
    scores, right = bayes_this.score_kept(library, kept, truth), (kept & real).sum()
    assert (scores["precision_3"], scores["recall_3"]) == (right / kept.sum(), right / 18)
    assert scores["f1"] == 2 * right / (kept.sum() + 18 + 30)


def test_infer_runs_the_papers_two_methods():
    (truth, data), library = points(0), Library(10)
    design, targets = library.evaluate(data["states"]), data["derivatives"]
    fit = ard(design, targets)
    rules = [
        ({"method": "credible"}, fit.credible(), fit.mean),
        ({"method": "credible", "level": 0.683}, fit.credible(0.683), fit.mean),
        ({"method": "credible", "magnitude": 0.5}, fit.larger_than(0.5), fit.mean),
        ({"method": "stls", "threshold": 1}, *[bayes_this.stls(design, targets, 1)] * 2),
    ]
    for settings, kept, mean in rules:
        result = bayes_this.infer(**data, center=0, **settings)
        kept = (kept != 0) & (library.orders > 0)
        assert np.allclose(np.sort(result.edges["coefficient"]), np.sort(mean[kept]))
        scores = bayes_this.score_kept(library, kept, truth)
        assert scores.items() <= bayes_this.score_edges(result.edges, truth).items()
        assert result.check.p_value == pytest.approx(
            predictive_check(library, design, targets).p_value, rel=1e-6, abs=0
        )


def test_the_papers_method_on_other_inputs():
    truth, data = transients(0, noise=1e-5)
    result = bayes_this.infer(**data, method="credible", difference_order=6, noise_sd=1e-5)
    assert set(truth.items()) <= found(result)
    assert result.nodes["noise_sd"].to_numpy() == pytest.approx(108e-5, rel=0.01)

    data = points(0, samples=60, noise=0.02)[1]
    assert bayes_this.infer(**data, method="credible").check.test == "selection"
    plain = bayes_this.infer(**data, method="stls")
    assert found(bayes_this.infer(**data, method="stls", noise_covariance=np.eye(60))) == found(
        plain
    )
    with pytest.raises(InputError, match=r"45,451 terms .* GiB.*'fdr'"):
        bayes_this.infer(**points(0, 300, 400)[1], method="credible")


@pytest.mark.parametrize(("swaps", "correlation", "f1"), [(0, 0.87, 0.96), (7, -0.79, 0.75)])
def test_the_values_of_figure_6(swaps, correlation, f1):
    rng, library, values = np.random.default_rng(0), Library(15), []
    for _ in range(40):
        truth, states = (
            flag_complex(15, 37, rng).swapped(swaps).normalized(),
            box_points(600, 15, rng),
        )
        fit = ard(library.evaluate(states), Dynamics(truth).derivatives(states, 0.001, rng))
        scores = bayes_this.score_kept(library, fit.credible(0.9545), truth)
        values.append((truth.degree_correlation(), scores["f1_2"]))
    assert np.mean(values, axis=0) == pytest.approx((correlation, f1), abs=0.02)
