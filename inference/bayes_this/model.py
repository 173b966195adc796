"""The fitted equations, which predict and simulate."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayes_this.arrays import Array, as_floats
from bayes_this.channels import wrap
from bayes_this.errors import InputError
from bayes_this.fdr.bases import HIGHEST_POWER, Basis, Harmonics, Packed, Polynomials, Term
from bayes_this.fdr.steps import Form

SUBSTEPS = 2  # of the integration, in each step of the recording
MOST_STEPS = 10_000_000


@dataclass(frozen=True)
class Equation:
    """One channel's: the sum of its terms times their coefficients."""

    channel: int
    terms: list[Term]
    coefficients: Array
    basis: Basis | None = None  # its own, of xⱼ - xᵢ, if the coupling is diffusive

    @cached_property
    def packed(self) -> Packed:
        return Packed.of(self.terms)


@dataclass(frozen=True, repr=False)
class Model:
    """Every term that the fits kept, which includes those too weak to be listed as hyperedges.

    It holds only over the range of states that was recorded. If the result's notes say that a
    background was taken out, its states are those without it: about each channel's overall mean.
    """

    channels: list[Hashable]
    form: Form
    basis: Basis
    equations: list[Equation]
    phases: bool
    step: float  # the time between the recording's samples, or one that is as short

    def __repr__(self) -> str:
        terms = sum(len(equation.terms) for equation in self.equations)
        return f"A {self.form} in {len(self.channels):,} channels, with {terms:,} terms."

    def predict(self, states: ArrayLike) -> Any:
        """The rates of change at `states` for a flow, or the next states for a map.

        Parameters
        ----------
        states
            (samples, channels) in the order of `channels`, or a frame with those columns. With
            more than one lag, rows are successive samples, and the first few results are NaN.

        Returns
        -------
        An array of that shape, or a frame for a frame. Channels without an equation are NaN.
        """
        values = self._states(states)
        rows = np.atleast_2d(values).T
        with np.errstate(all="ignore"):
            predicted = self._outcomes(rows, self._past(rows)).T.reshape(values.shape)
        if isinstance(states, pd.DataFrame):
            return pd.DataFrame(
                predicted, states.index, pd.Index(self.channels, tupleize_cols=False)
            )
        return predicted

    def simulate(
        self, start: ArrayLike, times: ArrayLike, inputs: ArrayLike | None = None
    ) -> Array:
        """The path from `start`, without noise.

        Parameters
        ----------
        start
            (channels,) at the first of the `times`. With more than one lag, (lags, channels)
            successive samples that end there; a single state is taken to have been at rest.
        times
            Increasing. A map, or a flow with lags, needs whole numbers of steps between them.
        inputs
            (times, channels without an equation), held from each time to the next. By default
            they stay as in `start`.

        Returns
        -------
        (times, channels).
        """
        clock, history = as_floats(times, "times"), np.atleast_2d(self._states(start)).T
        if (
            clock.ndim != 1
            or not len(clock)
            or not np.isfinite(clock).all()
            or (np.diff(clock) <= 0).any()
        ):
            raise InputError("The times must be a list of numbers that increase.")
        if not np.isfinite(history).all():
            raise InputError("The start must be finite in every channel.")
        free = np.setdiff1d(np.arange(len(self.channels)), [own.channel for own in self.equations])
        given = np.tile(history[free, -1], (len(clock), 1))
        if inputs is not None:
            if (given := as_floats(inputs, "inputs")).size != len(clock) * len(free):
                raise InputError(f"Give the inputs in the shape {(len(clock), len(free))}.")
            given = given.reshape(len(clock), len(free))
        history = np.hstack([history[:, :1].repeat(self.form.lags, axis=1), history])
        history, path = history[:, -self.form.lags :], np.empty((len(clock), len(self.channels)))
        counts = self._count_steps(np.diff(clock, append=clock[-1]))
        with np.errstate(all="ignore"):
            for row, span in enumerate(np.diff(clock, append=clock[-1])):
                history[free, -1] = given[row]
                path[row] = history[:, -1]
                for _ in range(counts[row]):
                    state = self._advance(history, span / counts[row], free)
                    history = np.hstack([history[:, 1:], state])
        if not (finite := np.isfinite(path).all(axis=1)).all():
            raise InputError(
                f"The path diverges before the time {clock[finite.argmin()]:g}: it has left the "
                "range of states that the model was fitted on."
            )
        return path

    def part(self, states: Array, channel: int, sources: tuple[int, ...]) -> Array:
        """(samples,) what the block of exactly these sources adds to one channel's equation."""
        (whole,) = (own for own in self.equations if own.channel == channel)
        chosen = [
            {variable for variable, _ in term} - {channel} == {*sources} for term in whole.terms
        ]
        weights = whole.coefficients * chosen
        return self._sum(
            whole, weights, np.vstack([states.T, *[0 * states.T] * (self.form.lags - 1)])
        )

    def to_dict(self) -> dict[str, Any]:
        """As plain numbers, text and lists, for JSON."""
        equations = [
            {
                "channel": own.channel,
                "terms": own.terms,
                "coefficients": own.coefficients.tolist(),
                "basis": own.basis and _basis_to_dict(own.basis, own.packed.variables),
            }
            for own in self.equations
        ]
        return {
            "channels": self.channels,
            "form": asdict(self.form),
            "basis": _basis_to_dict(self.basis, np.arange(len(self.channels))),
            "equations": equations,
            "phases": self.phases,
            "step": self.step,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Model":
        """The inverse of `to_dict`."""
        form, channels = (
            Form(**stored["form"]),
            [tuple(name) if isinstance(name, list) else name for name in stored["channels"]],
        )
        equations = [
            Equation(
                range(len(channels)).index(own["channel"]),
                [_checked(term, len(channels), form) for term in own["terms"]],
                np.array(own["coefficients"], float).reshape(len(own["terms"])),
                own["basis"] and _basis_from_dict(own["basis"], len(channels)),
            )
            for own in stored["equations"]
        ]
        basis = Harmonics() if form.harmonics else _basis_from_dict(stored["basis"], len(channels))
        return cls(channels, form, basis, equations, stored["phases"], float(stored["step"]))

    def _states(self, states: ArrayLike) -> Array:
        if isinstance(states, pd.DataFrame | pd.Series):
            if lacking := [name for name in self.channels if name not in states]:
                raise InputError(f"The states lack the channel {lacking[0]!r}.")
            states = states[self.channels]
        values = as_floats(states, "states")
        if values.ndim not in (1, 2) or not values.size or values.shape[-1] != len(self.channels):
            raise InputError(
                f"The states have shape {values.shape}, and the model has {len(self.channels)} "
                "channels. Its `channels` lists them."
            )
        return values

    def _past(self, states: Array) -> Array:
        """((lags - 1) × channels, samples): the earlier steps of successive `states`."""
        levels = np.log(states) if self.form.abundances else states
        changes = np.nan_to_num(np.diff(levels, axis=1), posinf=0, neginf=0)
        changes = wrap(changes) if self.phases else changes
        past = np.full((self.form.lags - 1, *states.shape), np.nan)
        for lag, earlier in enumerate(past, 1):
            earlier[:, lag:] = changes[:, : max(states.shape[1] - lag, 0)]
        return past.reshape(-1, states.shape[1])

    def _outcomes(self, states: Array, past: Array) -> Array:
        """(channels, samples) rates or next states."""
        variables, sums = np.vstack([states, past]), np.full(states.shape, np.nan)
        for equation in self.equations:
            sums[equation.channel] = self._sum(equation, equation.coefficients, variables)
        if self.form.dynamics == "flow":
            return sums * states if self.form.abundances else sums
        if self.form.abundances:
            return np.asarray(states * np.exp(sums))
        return states + sums if self.form.harmonics else sums

    def _sum(self, equation: Equation, coefficients: Array, variables: Array) -> Array:
        used, basis = equation.packed.variables, equation.basis or self.basis
        values, current = variables[used], used < len(self.channels)
        if equation.basis:
            values[current & (used != equation.channel)] -= variables[equation.channel]
        if self.phases and isinstance(basis, Polynomials):
            middles = basis.shifts[used[current], :1]
            values[current] = middles + wrap(values[current] - middles)
        return np.asarray(
            coefficients @ basis.evaluate(equation.packed, values, len(self.channels))
        )

    def _count_steps(self, spans: Array) -> list[int]:
        step = self.step
        if self.form.dynamics == "flow" and self.form.lags == 1:
            counts = np.ceil(SUBSTEPS * spans / step - 1e-9)
        elif not np.allclose(counts := np.round(spans / step), spans / step, atol=1e-3):
            raise InputError(f"This model moves in steps of {step:g}, so the times must too.")
        if counts.sum() > MOST_STEPS:
            raise InputError(f"These times take {counts.sum():,.0f} steps, past {MOST_STEPS:,}.")
        return list(counts.astype(int).tolist())

    def _advance(self, history: Array, span: float, free: Array) -> Array:
        """(channels, 1) one step of a map, or of Runge and Kutta's rule."""
        state, past = history[:, -1:], self._past(history)[:, -1:]

        def outcome(at: Array) -> Array:
            values = self._outcomes(at, past)
            values[free] = state[free] if self.form.dynamics == "map" else 0
            return values

        if self.form.dynamics == "map":
            return outcome(state)
        first = outcome(state)
        second = outcome(state + span / 2 * first)
        third = outcome(state + span / 2 * second)
        fourth = outcome(state + span * third)
        return np.asarray(state + span / 6 * (first + 2 * second + 2 * third + fourth))


def _basis_to_dict(basis: Basis, variables: Array) -> dict[str, Any]:
    """Only for the channels among the `variables`."""
    if isinstance(basis, Harmonics):
        return {}
    used = np.unique(variables % len(basis.shifts))
    lines = {"channels": used, "shifts": basis.shifts[used], "scales": basis.scales[used]}
    return {name: values.tolist() for name, values in lines.items()}


def _basis_from_dict(stored: dict[str, Any], channels: int) -> Polynomials:
    shifts, scales = np.zeros((2, channels, HIGHEST_POWER + 1))
    if used := [range(channels).index(channel) for channel in stored["channels"]]:
        shifts[used], scales[used] = stored["shifts"], stored["scales"]
    return Polynomials(shifts, scales)


def _checked(term: list[list[int]], channels: int, form: Form) -> Term:
    """Compiled code trusts these numbers, and a stored model may come from anywhere."""
    powers = (
        range(-2 * HIGHEST_POWER, 2 * HIGHEST_POWER + 1)
        if form.harmonics
        else range(HIGHEST_POWER + 1)
    )
    for variable, power in term:
        if variable not in range(channels * form.lags) or power not in powers or not power:
            raise ValueError(f"{term} is no term")
    return tuple((int(variable), int(power)) for variable, power in term)
