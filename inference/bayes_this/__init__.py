"""Hypergraphs from dynamics, on plain arrays: Bayes-THIS, and a rule that holds its error rate.

Names load on first use, so that importing the package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayes_this import simulate as simulate
    from bayes_this.checks import Check as Check
    from bayes_this.checks import predictive_check as predictive_check
    from bayes_this.differences import finite_differences as finite_differences
    from bayes_this.differences import whiten as whiten
    from bayes_this.errors import InputError as InputError
    from bayes_this.library import Library as Library
    from bayes_this.model import Model as Model
    from bayes_this.problem import Problem as Problem
    from bayes_this.problem import combine as combine
    from bayes_this.problem import fit_nodes as fit_nodes
    from bayes_this.problem import infer as infer
    from bayes_this.problem import prepare as prepare
    from bayes_this.recordings import differentiate as differentiate
    from bayes_this.regression import Posterior as Posterior
    from bayes_this.regression import ard as ard
    from bayes_this.regression import stls as stls
    from bayes_this.result import Result as Result
    from bayes_this.result import Verdict as Verdict
    from bayes_this.scores import score_edges as score_edges
    from bayes_this.scores import score_kept as score_kept
    from bayes_this.scores import score_ranking as score_ranking
    from bayes_this.settings import Settings as Settings
    from bayes_this.subjects import Subjects as Subjects

_HOMES = {
    "Check": "checks",
    "InputError": "errors",
    "Library": "library",
    "Model": "model",
    "Posterior": "regression",
    "Problem": "problem",
    "Result": "result",
    "Settings": "settings",
    "Subjects": "subjects",
    "Verdict": "result",
    "ard": "regression",
    "combine": "problem",
    "differentiate": "recordings",
    "finite_differences": "differences",
    "fit_nodes": "problem",
    "infer": "problem",
    "predictive_check": "checks",
    "prepare": "problem",
    "score_edges": "scores",
    "score_kept": "scores",
    "score_ranking": "scores",
    "stls": "regression",
    "whiten": "differences",
}
__all__ = sorted([*_HOMES, "simulate"])


def __getattr__(name: str) -> Any:
    if name == "simulate":
        return import_module("bayes_this.simulate")
    if name not in _HOMES:
        raise AttributeError(f"module 'bayes_this' has no attribute {name!r}")
    return getattr(import_module(f"bayes_this.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
