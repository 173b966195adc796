"""The study's stages. Each writes tidy tables, and the report is made from those alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from hoi_dask.events.stage import open_timeline
from hoi_dask.hois.power_law import anomaly_table, frequency_table, power_law_table
from hoi_dask.lazy import feature_frames
from hoi_dask.learning.sampling import blind_origins
from hoi_dask.options import Measuring, Window
from hoi_dask.runtime import parquet, storage
from hoi_dask.runtime.folder import Folder, Outcome, Stage
from hoi_dask.study.dependence import measure_dependence
from hoi_dask.study.extremes import find_extremes
from hoi_dask.study.nulls import NULL_MODELS, span_frequencies
from hoi_dask.study.problems import Problem, load_problems
from hoi_dask.study.scoring import eliminate_features, score_models
from hoi_dask.study.splits import Split, split_problems

OBSERVATION_PERIODS = (1, 3, 5)
Tables = Sequence[pd.DataFrame]


@dataclass(frozen=True)
class Study:
    """A job whose features are measured."""

    folder: Folder
    events: Stage
    hois: Stage
    features: Stage
    measuring: Measuring
    seed: int

    def patterns(self) -> Stage:
        def build(root: str) -> Tables:
            anomalies = anomaly_table(
                storage.read_csv(self.hois.path("tables/span_persistence.csv"))
            )
            hois, labels = self.hois.path("hois"), self.events.path("labels.parquet")
            top = find_extremes(hois, labels, self.measuring.sizes, anomalies, root)
            return anomalies, top, *measure_dependence(self._problems)

        tables = ("anomalies", "top_groups", "correlations", "distributions")
        return self._stage("patterns", build, tables, [self.features], {}, ["anomalies"])

    def models(self) -> Stage:
        def build(_: str) -> Tables:
            splits = self._split(self._problems, self.measuring)
            return *score_models(splits, self.seed), eliminate_features(splits, self.seed)

        tables = ("scores", "importances", "elimination")
        return self._stage("models", build, tables, [self.features], {"seed": self.seed})

    def nulls(self) -> Stage:
        def build(_: str) -> Tables:
            laws, spans, anomalies = {}, {}, {}
            for name, randomise in NULL_MODELS.items():
                timeline = randomise(open_timeline(self.events), self.seed)
                frequencies = span_frequencies(timeline, self.measuring)
                laws[name], spans[name] = power_law_table(frequencies), frequency_table(frequencies)
                anomalies[name] = anomaly_table(spans[name])
            return [
                pd.concat(own, names=["model"]).reset_index(0) for own in (laws, spans, anomalies)
            ]

        tables = ("null_power_laws", "null_span_persistence", "null_anomalies")
        return self._stage("nulls", build, tables, [self.hois], {"seed": self.seed})

    def windows(self) -> Stage:
        def build(_: str) -> Tables:
            modes: tuple[Window, ...] = ("from-first", "past")
            settings = product(OBSERVATION_PERIODS, modes)
            return [pd.concat(self._score_window(*setting) for setting in settings)]

        return self._stage("windows", build, ["windows"], [self.hois], {"seed": self.seed})

    def _score_window(self, observe: int, window: Window) -> pd.DataFrame:
        measuring = replace(self.measuring, observe=observe, window=window)
        timeline = open_timeline(self.events)
        problems = load_problems(*feature_frames(timeline, measuring), timeline.units)
        scores, _ = score_models(self._split(problems, measuring), self.seed, ("mean", "forest"))
        forest = scores[scores["model"] == "forest"].drop(columns=["model", "r2"])
        baseline = scores.loc[scores["model"] == "mean", "rmse"].to_numpy()
        forest.insert(0, "past", window == "past")
        forest.insert(0, "observe", observe)
        improvement = 1 - forest["rmse"] / np.where(baseline > 0, baseline, np.nan)
        return forest.assign(mean_rmse=baseline, improvement=improvement)

    @cached_property
    def _problems(self) -> list[Problem]:
        features, nodes = (
            {
                k: parquet.read_frame(self.features.path(f"{table}/{k}"))
                for k in self.measuring.sizes
            }
            for table in ("features", "nodes")
        )
        return load_problems(features, nodes, self.events.counts["units"])

    def _split(self, problems: Sequence[Problem], measuring: Measuring) -> list[Split]:
        counts, observe, horizon = self.events.counts, measuring.observe, measuring.horizon
        blind = blind_origins(counts["gaps"], counts["units"] + observe, horizon)[observe:]
        return split_problems(problems, blind, horizon, counts["nodes"], self.seed)

    def _stage(
        self,
        name: str,
        build: Callable[[str], Tables],
        tables: Sequence[str],
        needs: Sequence[Stage],
        settings: Mapping[str, int],
        folders: Sequence[str] = (),
    ) -> Stage:
        files = [f"tables/{table}.csv" for table in tables]

        def write(root: str) -> Outcome:
            for file, table in zip(files, build(root), strict=True):
                storage.write_csv(f"{root}/{file}", table)
            return Outcome()

        outputs = [*files, *folders]
        return self.folder.stage(name, write, outputs=outputs, settings=settings, needs=needs)
