"""For each order: what was found, what was held back and why, and what would help."""

from typing import NamedTuple

from bayes_this.result import Code, Verdict

KINDS = {2: "pair", 3: "triad", 4: "quadruple"}


class Tally(NamedTuple):
    """The effects of one order."""

    order: int
    listed: int
    doubted: int  # they stand out from the noise, but not from a known error
    cause: str | None  # of that: a key of `DOUBTS`
    within: int  # not listed, because a listed larger group may account for them
    marked: int  # listed all the same


# The code, what the effects fail to stand above, and the remedy.
DOUBTS: dict[str, tuple[Code, str, str]] = {
    "step": (
        "too_far",
        "the error of tracing a flow through samples this far apart could account for that much",
        "Recording faster would settle that; recording longer would not.",
    ),
    "path": (
        "too_far",
        "indirect influence within one step could account for that much",
        "If you know whether the system is a flow or a map, say so with the dynamics option.",
    ),
    "shared": (
        "shared_driver",
        "channels move together at the same instant in a way that their past doesn't predict, as "
        "under a driver that is not recorded, a shared sensor, or influence within one step",
        "If they share a driver, record it and give it as an input. More samples would not help.",
    ),
    "memory": (
        "unexplained",
        "the earlier past still predicts what the equations leave, as when a node is not recorded",
        "Record the missing parts of the system. More samples would not help.",
    ),
    "synchrony": (
        "synchrony",
        "the channels move so much together that one group can stand in for another",
        "Add recordings from different starting states.",
    ),
}


def judge(tally: Tally, fdr: float, smaller: int, linear: bool) -> Verdict:
    """smaller: the highest lower order that stands out, or 0. linear: no fit is curved."""
    kind = KINDS[tally.order]
    sentences: list[str] = []
    code: Code | None = None
    if tally.listed:
        code = "enough"
        sentences.append(
            f"{_effects(tally.listed)} listed. On average no more than about {100 * fdr:g}% of "
            "such a list is false."
        )
    if tally.marked:
        sentences.append(
            f"That rate does not cover the {tally.marked:,} marked maybe_induced, which may be "
            "mere traces of a larger group."
        )
    if tally.cause:
        doubt, reason, remedy = DOUBTS[tally.cause]
        code = code or doubt
        if tally.doubted:
            held = f"{_effects(tally.doubted, bool(tally.listed))} ranked but not listed"
        else:
            held = "None can be listed"
        sentences.append(f"{held}, because {reason}. {remedy}")
    if tally.within:
        code = code or "nothing_more"
        sentences.append(
            f"{_effects(tally.within, bool(sentences))} left out for lying within a listed larger "
            "group, which may be all there is to that link."
        )
    if code is None:
        code = "nothing_more" if smaller else "too_little"
        beyond = f"nothing beyond {KINDS[smaller]}s" if smaller else ""
        opening = f"Linear: {beyond}" if linear and tally.order == 3 else beyond.capitalize()
        sentences.append(f"{opening} stands out." if smaller else "None stands out from chance.")
        sentences.append(
            "There may be none, or it may take more samples, less noise or a wider range of "
            "states to see them."
        )
    return Verdict(code, f"{kind.capitalize()}s: {' '.join(sentences)}")


def _effects(count: int, further: bool = False) -> str:
    return f"{count:,} {'more ' * further}effect{' is' if count == 1 else 's are'}"
