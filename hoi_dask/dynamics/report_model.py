"""The report's sections on the fitted equations: what they predict, and their couplings' shapes."""

import pandas as pd

from hoi_dask.dynamics import charts
from hoi_dask.dynamics.stored import Stored
from hoi_dask.dynamics.tables import EXPLAINED, SHAPES, SHARES
from hoi_dask.phrases import counted
from hoi_dask.report.page import Page

NOTICEABLE = 0.0005  # a gain in R² that doesn't round to 0.000


def explained(page: Page, stored: Stored) -> None:
    inferring = stored.inferring
    shares = stored.channels.groupby("channel", sort=False)[SHARES].mean()
    if inferring.order == 2:
        shares = shares.drop(columns="groups")
    page.section(
        "How much do groups add over pairs?" if inferring.order > 2 else "How much do pairs add?",
        _answer(shares, has_groups=bool((stored.effects["order"] > 2).any())),
    )
    caption = (
        "Each channel's R² in five-fold cross-validation of the chosen terms, on the rows as the "
        "rule fits them. The terms were chosen on all rows, and may include some that are not "
        "listed."
    )
    if stored.has_nodes:
        caption += " A channel's own terms include those with the other channels of its node."
    if inferring.part:
        caption += f" This is the mean over every fitted {inferring.part}."
    page.figure("explained", charts.explained(shares), f"{caption} {EXPLAINED} has the numbers.")


def _answer(shares: pd.DataFrame, *, has_groups: bool) -> str:
    mean = shares.mean()
    text = (
        f"On average over {counted(len(shares), 'channel')}, the held-out R² is {mean['own']:.3f} "
        "with a channel's own terms"
    )
    if "groups" not in shares:
        return f"{text}, and {mean['pairs']:.3f} with pairs. Larger groups were not fitted."
    text += f", {mean['pairs']:.3f} with pairs, and {mean['groups']:.3f} with groups."
    gains = shares["groups"] - shares["pairs"]
    if gains.mean() < NOTICEABLE:
        return f"{text} So on average, groups add less than 0.001 over pairs."
    text += (
        f" So groups add {gains.mean():.3f} over pairs, and most in channel {gains.idxmax()}, "
        f"where they add {gains.max():.3f}."
    )
    if not has_groups:
        text += " No group is listed, though, so this is no evidence of any particular one."
    return text


def shapes(page: Page, stored: Stored) -> None:
    traced = stored.read_parquet(SHAPES)
    if traced.empty:
        return
    page.section("The shape of the clearest couplings")
    caption = "What the sources add to their target's equation, over the range that was recorded."
    if traced["y"].isna().any():
        caption += " A curve is drawn for each third of the target's own states."
    if traced["y"].notna().any():
        caption += (
            " A surface is what two sources add beyond what each adds alone, with the target at "
            "its median. Red is positive, blue negative, and grey has no samples near."
        )
    if stored.verdicts["lags"][0] > 1:
        caption += " What earlier samples add is not drawn."
    page.figure("shapes", charts.shapes(traced), caption)
