"""Tables of the systems that range far from any one state."""

import numpy as np
import pandas as pd

from bayes_this import InputError
from bayes_this.simulate import record
from bayes_this.simulate.recipes import RECIPES
from hoi_dask.simulation.options import Roaming
from hoi_dask.simulation.tables import (
    Tables,
    as_times,
    numbered,
    require_within_limits,
    truth_table,
)

MAX_STEPS = 10**9  # of the integrator, over all nodes: some minutes


def roaming_tables(kind: str, plan: Roaming) -> Tables:
    _check(kind, plan)
    made = record(
        kind,
        plan.seed,
        nodes=plan.nodes,
        samples=plan.samples,
        dt=plan.dt,
        pairs=plan.pair_strength,
        triads=plan.triad_strength,
        noise=plan.noise,
        process_noise=plan.process_noise,
    )
    nodes = channels = numbered("x", made.truth.nodes)
    beside = {}
    if made.channels:
        nodes, axes = numbered("n", made.truth.nodes), RECIPES[kind].axes
        owners = [(axis + node.removeprefix("n"), node) for node in nodes for axis in axes]
        channels = [channel for channel, _ in owners]
        beside["nodes"] = pd.DataFrame(owners, columns=["channel", "node"])

    series = pd.DataFrame(made.states.reshape(-1, len(channels)), columns=channels)
    runs, ticks = np.divmod(np.arange(len(series)), made.states.shape[-2])
    series.insert(0, "time", as_times(ticks, made.dt))
    flags = [f"--{name}" for name, value in made.arguments.items() if value is True]
    if runs.any():
        series.insert(0, "run", runs)
        flags += ["--recording-column", "run"]
    return Tables(series, truth_table([made.truth], nodes), len(channels), flags, beside)


def _check(kind: str, plan: Roaming) -> None:
    if kind == "lorenz96" and plan.pair_strength != 1:
        raise InputError("lorenz96 has no pairs. Leave out --pair-strength.")
    if kind == "logistic-maps" and (plan.dt, plan.process_noise) != (None, None):
        raise InputError("Maps move in whole, exact steps. Leave out --dt and --process-noise.")
    usual = RECIPES[kind]
    samples, nodes = plan.samples or usual.samples, plan.nodes or usual.nodes
    require_within_limits(samples, nodes)
    if samples * nodes * (plan.dt or usual.dt) / usual.longest_step > MAX_STEPS:
        raise InputError("So long a time would take too many steps. Lower --dt or --samples.")
