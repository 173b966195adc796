"""The report's sections on why effects were listed: the null copies, or the paper's check."""

from hoi_dask.dynamics import charts
from hoi_dask.dynamics.stored import Stored
from hoi_dask.dynamics.tables import NULL
from hoi_dask.report.page import Page

CHECK_LEVEL = 0.05
TESTS = {
    "predictive": "the posterior predictive check, which relies on the noise level that you gave",
    "F": "an F-test of the model with groups against the one without",
    "selection": "the best-supported group's p-value, adjusted for all the groups that were tried",
}


def against_null(page: Page, stored: Stored) -> None:
    inferring = stored.inferring
    page.section(
        "The scores against chance",
        "The fits were repeated on null copies of the data. Those also hold decoys: the same "
        "channels from another time or run. Whatever scores with a decoy does so by chance.",
    )
    caption = (
        "How many effects reach each score, and how many the decoys say would by chance. Where "
        "the two lines run together, the ranking is no better than chance."
    )
    if inferring.part:
        caption += f" Counts are added up over every {inferring.part}."
    if stored.has_nodes:
        caption += " The decoys count effects between channels, and the data those between nodes."
    elif inferring.undirected:
        caption += " Only the data's scores pool the evidence of a hyperedge's members."
    real, null = stored.numbers("order", "score", "kept"), stored.read_parquet(NULL)
    page.figure("null", charts.against_null(real, null, inferring.orders), caption)


def check(page: Page, stored: Stored) -> None:
    verdict, channels, groups = stored.verdicts.iloc[0], stored.channels, stored.inferring.order > 2
    simpler = "pairs alone" if groups else "uncoupled channels"
    page.section("Is there signal beyond pairs?" if groups else "Is there signal?")
    p_value = verdict["p_value"]
    spelled = f"p = {p_value:.2g}" if p_value >= 1e-6 else "p < 0.000001"
    if p_value >= CHECK_LEVEL:
        answer = f"The check finds none: no group explains clearly more than {simpler} ({spelled})."
    else:
        answer = f"The check says so: {simpler} don't explain these data ({spelled})."
    alarmed = int((channels["p_value"] < CHECK_LEVEL).sum())
    page.text(
        f"{answer} This is {TESTS[verdict['test']]}. Taken one by one, {alarmed:,} of the "
        f"{len(channels):,} fitted channels have p < {CHECK_LEVEL}."
    )


def decisions(page: Page, stored: Stored) -> None:
    inferring = stored.inferring
    terms = stored.numbers("order", "coefficient", "sd", "kept", "maybe_induced")
    uncertain = terms[(terms["sd"] > 0) & (terms["coefficient"] != 0)]
    if uncertain.empty:
        return
    rule = f"its {100 * inferring.level:g}% credible interval excludes 0"
    if inferring.magnitude is not None:
        rule = f"the size of its coefficient exceeds {inferring.magnitude:g}"
    page.section("How clear the decisions were", f"A term is listed if {rule}.")
    page.figure(
        "decision_space",
        charts.decision_space(uncertain),
        "Each point is a term in one channel's equation. The further it lies to the right of the "
        "lines, the more clearly it differs from zero. Sizes are in the channels' own units.",
    )
