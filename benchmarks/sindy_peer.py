"""PySINDy's thresholded regression, over the libraries and thresholds that a user might try.

It has no rule for choosing among them. The benchmarks let the truth choose, which no user can.
"""

import warnings
from collections import defaultdict
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from benchmarks.answers import Answer, as_item, node_names, recordings

THRESHOLDS = np.geomspace(3e-4, 0.82, 17)  # on columns and targets of unit variance
MOST_TERMS = 1400


class Terms(NamedTuple):
    values: np.ndarray  # (samples, terms)
    members: list  # the channels in each term
    targets: list  # the channels whose equations may use them


def polynomials(states, degree, channels=None):
    """All monomials in the states, or in some of their channels."""
    from pysindy import PolynomialLibrary

    everyone = np.arange(states.shape[1])
    channels = everyone if channels is None else np.asarray(channels)
    chosen = states[:, channels]
    library = PolynomialLibrary(degree, include_bias=False)
    values = np.asarray(library.fit_transform((chosen - chosen.mean(axis=0)) / chosen.std(axis=0)))
    return [Terms(values, [channels[powers > 0] for powers in library.powers_], list(everyone))]


def powers(states, degree=4):
    """Each channel's own powers: curved pairs, with far fewer terms than all the monomials."""
    channels = list(range(states.shape[1]))
    each = [polynomials(states, degree, [channel])[0] for channel in channels]
    members = [group for terms in each for group in terms.members]
    return [Terms(np.hstack([terms.values for terms in each]), members, channels)]


def polynomial_libraries(data, degrees):
    """By name, those that have fewer terms than there are samples."""
    names, runs = recordings(data)
    most = min(MOST_TERMS, sum(map(len, runs)))
    return {
        f"degree {degree}": lambda states, degree=degree: polynomials(states, degree)
        for degree in degrees
        if comb(len(names) + degree, degree) <= most
    }


def phase_differences(states):
    """For each target i, the sines and cosines of θⱼ - θᵢ and θⱼ + θₖ - 2θᵢ."""
    for target in range(states.shape[1]):
        others = np.delete(np.arange(states.shape[1]), target)
        groups = [list(group) for size in (1, 2) for group in combinations(others, size)]
        angles = np.column_stack([(states[:, g] - states[:, [target]]).sum(axis=1) for g in groups])
        yield Terms(np.hstack([np.sin(angles), np.cos(angles)]), groups * 2, [target])


def sindy(data, libraries, schemes):
    """An answer for each library, scheme and threshold.

    schemes: "map" fits the step to the next state, "trapezoid" fits it to the mean of the terms at
    both ends, "central" fits PySINDy's fourth-order differences, and "given" the derivatives.
    """
    nodes, runs = node_names(data), recordings(data)[1]
    if data.get("phases") and "derivatives" not in data:
        runs = [np.unwrap(run, axis=0) for run in runs]
    for name, library in libraries.items():
        blocks = list(library(np.vstack(runs)))
        for scheme in schemes:
            strengths = [defaultdict(float) for _ in THRESHOLDS]
            for terms in blocks:
                for targets, design, rates in _regressions(data, runs, terms, scheme):
                    for own, weights in zip(strengths, _sweep(design, rates), strict=True):
                        for row, term in np.argwhere(weights):
                            members = [nodes[channel] for channel in terms.members[term]]
                            own[as_item(nodes[targets[row]], members)] += weights[row, term] ** 2
            for threshold, own in zip(THRESHOLDS, strengths, strict=True):
                yield _answer(own, f"{name}, {scheme}, {threshold:.2g}")


def _regressions(data, runs, terms, scheme):
    """(targets, design, rates) for each set of targets that share their rows."""
    from pysindy import FiniteDifference

    parts = np.split(terms.values, np.cumsum([len(run) for run in runs])[:-1])
    if data.get("abundances"):  # growth per head, which is unknown where a species is absent
        runs = [np.log(np.where(run > 0, run, np.nan)) for run in runs]
    if scheme == "given":
        design, rates = terms.values, data["derivatives"]
    elif scheme == "central":
        design = terms.values
        rates = np.vstack([np.asarray(FiniteDifference(order=4)(run, 1.0)) for run in runs])
    else:
        design = np.vstack([p[:-1] if scheme == "map" else (p[:-1] + p[1:]) / 2 for p in parts])
        rates = np.vstack([np.diff(run, axis=0) for run in runs])
    known = np.isfinite(rates)
    for targets in [terms.targets] if known.all() else [[target] for target in terms.targets]:
        rows = known[:, targets[0]]
        yield targets, design[rows], rates[rows][:, targets]


def _sweep(design, rates):
    """The coefficients (targets, terms) at each threshold."""
    from pysindy import STLSQ

    both, terms = np.hstack([design, rates]), design.shape[1]
    # The triangular factor poses the same least-squares problems in far fewer rows.
    factor = np.linalg.qr((both - both.mean(axis=0)) / both.std(axis=0), mode="r")
    for threshold in THRESHOLDS:
        with warnings.catch_warnings(action="ignore"):  # of thresholds that leave no term
            fitted = STLSQ(threshold).fit(factor[:, :terms], factor[:, terms:])
        yield fitted.coef_


def _answer(strengths, note):
    ranking = defaultdict(float)
    for (target, sources), strength in strengths.items():
        for source in sources:
            ranking[target, source] += strength
    return Answer({item for item in strengths if item[1]}, ranking, note)
