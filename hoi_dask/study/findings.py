"""What the study's tables say, in a few sentences."""

from collections.abc import Iterable, Mapping

import pandas as pd

from hoi_dask.phrases import listed

Tables = Mapping[str, pd.DataFrame]
STRAIGHT = 0.9  # the R² from which the paper speaks of a power law
FLATTERY = 0.1  # in R²


def error_ratios(scores: pd.DataFrame) -> pd.DataFrame:
    """Each model's RMSE over that of the training mean, by problem, size and split."""
    errors = scores.pivot(index=["problem", "size", "split"], columns="model", values="rmse")
    return errors.div(errors["mean"].where(errors["mean"] > 0), axis=0).dropna()


def list_findings(tables: Tables, span: int) -> list[str]:
    sentences = [
        _recurrence(tables["power_laws"], span),
        _chance(tables["power_laws"], tables.get("null_power_laws")),
        _power_law(tables["power_laws"], tables["anomalies"]),
        _predictors(tables["correlations"], tables["importances"]),
        _predictability(tables["scores"]),
        flattery(tables["scores"]),
    ]
    return [sentence for sentence in sentences if sentence]


def _recurrence(laws: pd.DataFrame, span: int) -> str:
    known = laws.dropna(subset="mean_persistence")
    if known.empty:
        return f"No group can be followed for {span} units, so there is no power law to fit."
    means = listed([f"{row.mean_persistence:.2f} (size {row.size})" for row in known.itertuples()])
    return f"Of the {span} units from its first, a group appears on average in {means}."


def _power_law(laws: pd.DataFrame, anomalies: pd.DataFrame) -> str:
    fitted = laws.dropna(subset="r2")
    if fitted.empty:
        return ""
    straight = fitted["r2"] >= STRAIGHT
    some = f"for {_sizes(fitted.loc[straight, 'size'])} only"
    where = "for every size" if straight.all() else some if straight.any() else "for no size"
    sentence = f"Persistence follows a power law {where} (R² {_range(fitted['r2'], '.2f')})."
    if len(anomalies):
        sentence += (
            f" {anomalies['hois'].sum():,} groups are very persistent where the line expects "
            f"{anomalies['expected'].sum():,.0f}."
        )
    return sentence


def _chance(laws: pd.DataFrame, nulls: pd.DataFrame | None) -> str:
    known = laws.dropna(subset="mean_persistence")
    if nulls is None or known.empty:
        return ""
    size, mean = known["size"].iloc[0], known["mean_persistence"].iloc[0]
    own = nulls[nulls["size"] == size].dropna(subset="mean_persistence")
    others = listed([f"{row.mean_persistence:.2f} in the {row.model}" for row in own.itertuples()])
    return others and f"That average is {mean:.2f} for size {size}, against {others} data."


def _predictors(correlations: pd.DataFrame, importances: pd.DataFrame) -> str:
    of_hois = correlations[correlations["pairing"] != "node-node"].dropna(subset="correlation")
    if of_hois.empty:
        return ""
    means = of_hois.groupby("feature")["correlation"].mean()
    best = means.abs().idxmax()
    sentence = (
        f"The feature most correlated with a group's persistence is {best} (r = {means[best]:.2f})."
    )
    used = importances.query("problem == 'hoi' and split == 'random'")
    if len(used):
        top = used.groupby("feature")["importance"].mean().nlargest(3).index
        sentence += f" The forests rely most on {listed(list(top))}."
    return sentence


def _forest_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """The forest on Problem 1: its `r2` and its `ratio` to the mean's RMSE, by split and size."""
    forest = scores.query("model == 'forest'").set_index(["problem", "size", "split"])
    forest = forest.assign(ratio=error_ratios(scores)["forest"]).loc["hoi"]
    return forest[["r2", "ratio"]].unstack("split").astype(float)


def _predictability(scores: pd.DataFrame) -> str:
    forest, sentences = _forest_scores(scores), []
    if forest["ratio"].isna().all(axis=None):
        return "There is not enough data to fit a model, so nothing was fitted."
    for split, groups in (("random", "randomly held-out groups"), ("later", "the newest groups")):
        ratio, r2 = forest["ratio", split].dropna(), forest["r2", split].dropna()
        fit = f" (R² {_range(r2, '.2f')})" if len(r2) else ""
        sentences.append(
            f"On {groups}, a forest has {_range(ratio, '.0%')} of the error of guessing the "
            f"training mean{fit}."
            if len(ratio)
            else f"There is not enough data to test on {groups}."
        )
    return " ".join(sentences)


def flattery(scores: pd.DataFrame) -> str:
    """A sentence if the random split makes the forest look better than it is forward in time."""
    forest = _forest_scores(scores)
    worse = forest["ratio", "later"] > forest["ratio", "random"].clip(lower=1)
    flattered = worse | (forest["r2", "random"] - forest["r2", "later"] > FLATTERY)
    if not flattered.any():
        return ""
    harm = f" For {_sizes(forest.index[worse])}, guessing the mean then does better."
    return (
        f"The random split flatters the forest for {_sizes(forest.index[flattered])}. For new "
        f"groups, expect the later split's scores.{harm * bool(worse.any())}"
    )


def _sizes(sizes: Iterable[int]) -> str:
    spelled = list(map(str, sizes))
    return f"size{'s' * (len(spelled) > 1)} {listed(spelled)}"


def _range(values: pd.Series, style: str) -> str:
    return " to ".join(dict.fromkeys(format(end, style) for end in (values.min(), values.max())))
