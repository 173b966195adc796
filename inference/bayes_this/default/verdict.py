"""Whether the error rate can be trusted on these data, in one verdict.

The limits were set on simulations, at the points where the realised false discovery rate leaves
the nominal one. benchmarks/reliability.py shows how well they track it.
"""

from collections.abc import Sequence

import numpy as np

from bayes_this.default.scoring import Symptoms
from bayes_this.result import Verdict

MOST_CURVATURE = 0.1
NOTABLE_CURVATURE = 0.04  # enough to be the likely reason for finding nothing
LEAST_SEPARATION = 0.008
MOST_LEAKAGE = 0.5  # curvature over separation: collinear terms amplify the truncation error
MOST_STRIDE = 0.4
MOST_MEMORY = 0.1
NEGLIGIBLE_RESIDUAL = 0.02

TOO_FAR = Verdict(
    "too_far",
    "Sampled too far: the states range beyond what a short Taylor expansion describes, so no "
    "groups are listed and pairs are in doubt. Use stretches that stay closer to one state, or "
    "declare the coupling diffusive if it is.",
)
TOO_SLOW = Verdict(
    "too_far",
    "Sampled too far apart in time: the states change so much between samples that indirect "
    "influence looks direct, so no groups are listed and pairs are in doubt. Record faster, or "
    "with less noise.",
)
SYNCHRONY = Verdict(
    "synchrony",
    "Too close to synchrony: the channels move so much together that one group can stand in for "
    "another, so no groups are listed and pairs are in doubt. Add recordings from different "
    "starting states, or declare the coupling diffusive if it is.",
)
UNEXPLAINED = Verdict(
    "unexplained",
    "Residuals that the model doesn't explain: they follow a pattern in time, as when a driver "
    "is unrecorded, acts with a delay, or the signals were filtered. No groups are listed, and "
    "pairs are in doubt.",
)


def find_fault(nodes: Sequence[Symptoms], stride: float, order: int, found: bool) -> Verdict | None:
    """The reason, if any, not to list groups. The typical node decides."""
    typical = Symptoms(*np.median(nodes, axis=0))
    curvature = typical.curvature if order > 2 else 0.0
    leakage = np.median([node.curvature / node.separation for node in nodes]) if order > 2 else 0.0
    if stride > MOST_STRIDE:
        return TOO_SLOW
    if curvature > MOST_CURVATURE:
        return TOO_FAR
    if typical.separation < LEAST_SEPARATION or leakage > MOST_LEAKAGE:
        return SYNCHRONY
    if typical.memory > MOST_MEMORY and typical.unexplained > NEGLIGIBLE_RESIDUAL:
        return UNEXPLAINED
    return TOO_FAR if curvature > NOTABLE_CURVATURE and not found else None


def on_signal(order: int, found: bool, fdr: float) -> Verdict:
    """The verdict on data with no fault."""
    what = "groups of three or more" if order > 2 else "pairs"
    if found:
        return Verdict(
            "enough",
            f"Enough signal: the data support {what}. On average no more than about "
            f"{100 * fdr:g}% of those listed are false.",
        )
    return Verdict(
        "too_little",
        f"Too little signal: no {what} stand out from the noise. There may be none, or it may "
        "take more samples, less noise or a wider range of states to see them.",
    )
