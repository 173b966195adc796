"""The usual tests for directed pairs in time series: conditional Granger causality, and PCMCI.

Both take the keywords of `bayes_this.infer`, and list pairs by Benjamini–Hochberg at 5%.
"""

import numpy as np
from scipy import linalg, stats

from benchmarks.answers import Answer, recordings

LEVEL = 0.05
MOST_LAGS, MOST_PCMCI_LAGS = 16, 3  # PCMCI's time grows faster than the number of lags


def granger(data):
    """An F-test of each source's lags in a vector autoregression on all the channels."""
    names, runs = _standardized(data)
    lags = _lags_by_bic(runs)
    past, present = _lagged(runs, lags)
    inverse = linalg.pinvh(past.T @ past)
    weights = inverse @ (past.T @ present)
    freedom = len(past) - past.shape[1] - 1
    variance = ((present - past @ weights) ** 2).sum(axis=0) / freedom
    statistic = np.empty((len(names), len(names)))
    for source in range(len(names)):
        own = slice(source, None, len(names))
        gain = (weights[own] * np.linalg.solve(inverse[own, own], weights[own])).sum(axis=0)
        statistic[source] = gain / lags / variance
    return _answer(names, statistic, stats.f.sf(statistic, lags, freedom), lags)


def pcmci(data):
    """tigramite's PCMCI with partial correlations, over the lags that BIC picks for Granger."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    names, runs = _standardized(data)
    lags = min(_lags_by_bic(runs), MOST_PCMCI_LAGS)
    # Missing rows keep the runs apart, and are much faster than tigramite's many data sets.
    missing = 1e9
    gap = np.full((2 * lags, len(names)), missing)
    joined = np.vstack([part for run in runs for part in (gap, run)][1:])
    search = PCMCI(DataFrame(joined, missing_flag=missing), ParCorr())
    found = search.run_pcmci(tau_min=1, tau_max=lags, pc_alpha=LEVEL)
    p_values = np.minimum(lags * found["p_matrix"][:, :, 1:].min(axis=2), 1)
    return _answer(names, np.abs(found["val_matrix"][:, :, 1:]).max(axis=2), p_values, lags)


def _standardized(data):
    names, runs = recordings(data)
    if data.get("phases"):  # a linear model can use the speeds, but not the wrapped angles
        runs = [np.diff(np.unwrap(run, axis=0), axis=0) for run in runs]
    joined = np.vstack(runs)
    return names, [(run - joined.mean(axis=0)) / joined.std(axis=0) for run in runs]


def _lagged(runs, lags):
    """The past (rows, lags · channels), latest first, and the present; both centred."""
    past = np.vstack(
        [np.hstack([run[lags - lag : -lag] for lag in range(1, lags + 1)]) for run in runs]
    )
    present = np.vstack([run[lags:] for run in runs])
    return past - past.mean(axis=0), present - present.mean(axis=0)


def _lags_by_bic(runs):
    channels, samples = runs[0].shape[1], sum(map(len, runs))
    most = max(1, min(MOST_LAGS, min(map(len, runs)) // 4, samples // (3 * channels)))
    past, present = _lagged(runs, most)
    # The models are nested, so one triangular factor holds the residuals of them all.
    left = np.linalg.qr(np.hstack([past, present]), mode="r")[:, -channels:]
    rows = len(past)

    def bic(lags):
        residuals = left[lags * channels :]
        misfit = np.linalg.slogdet(residuals.T @ residuals)[1]
        return rows * misfit + np.log(rows) * lags * channels**2

    return min(range(1, most + 1), key=bic)


def _answer(names, scores, p_values, lags):
    """scores, p_values: (sources, targets)."""
    sources, targets = np.nonzero(~np.eye(len(names), dtype=bool))
    pairs = [(names[t], names[s]) for t, s in zip(targets, sources, strict=True)]
    kept = stats.false_discovery_control(p_values[sources, targets]) <= LEVEL
    listed = {(t, (s,)) for (t, s), keep in zip(pairs, kept, strict=True) if keep}
    return Answer(listed, dict(zip(pairs, scores[sources, targets], strict=True)), f"lags: {lags}")
