"""The functions that stand for a hyperedge in an equation: polynomials, or harmonics of phases.

A *group* is the sorted sources of a hyperedge; the empty group is the target by itself. A group's
*block* holds the functions that involve every one of its sources, and perhaps the target. It comes
in *shells*, from the simplest at level 0 upwards. A *term* is one function, spelled as pairs of
(variable, power). Past the channels, variables count on through their earlier steps: with n
channels, variable l·n + c is the change of channel c that ended l - 1 samples ago.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from bayes_this.arrays import Array
from bayes_this.jit import kernel

Group = tuple[int, ...]
Term = tuple[tuple[int, int], ...]

CONSTANT: Term = ()
HIGHEST_POWER = 10
MOST_FACTORS = 4  # the target and three sources
SAMPLED_ROWS = 4_000  # enough to make the polynomials nearly orthogonal


class Packed(NamedTuple):
    """Terms as arrays."""

    variables: Array  # (used,) in increasing order
    places: Array  # (terms, 4) of each factor's variable among those, or -1
    powers: Array  # (terms, 4)

    @classmethod
    def of(cls, terms: list[Term]) -> "Packed":
        padding = ((-1, 0),) * MOST_FACTORS
        flat = [n for term in terms for pair in (term + padding)[:MOST_FACTORS] for n in pair]
        factors = np.array(flat, np.int64).reshape(len(terms), MOST_FACTORS, 2)
        variables, places = np.unique(np.append(-1, factors[..., 0]), return_inverse=True)
        places = places[1:].reshape(-1, MOST_FACTORS) - 1
        return cls(variables[1:], places, factors[..., 1].copy())


@dataclass(frozen=True)
class Polynomials:
    """Products of each variable's own orthonormal polynomials, so that a higher shell takes little
    from a lower one. They follow scaleₖ₊₁·Pₖ₊₁ = (x - shiftₖ)·Pₖ - scaleₖ·Pₖ₋₁."""

    shifts: Array  # (channels, HIGHEST_POWER + 1)
    scales: Array  # the same shape

    @classmethod
    def of(cls, variables: Array, center: Array | None = None) -> "Polynomials":
        """variables: (channels, rows). With a `center`, plain powers of the distance from it."""
        sample = variables[:, :: -(-variables.shape[1] // SAMPLED_ROWS)]
        shifts, scales = np.zeros((2, len(variables), HIGHEST_POWER + 1))
        _stieltjes(np.ascontiguousarray(sample), shifts, scales)
        if center is not None:
            shifts[:] = center[:, None]
            scales[:, 2:] = -scales[:, 1:2]  # the sign switches the recurrence's last part off
        return cls(shifts, scales)

    def shell(self, target: int | None, group: Group, level: int) -> list[Term]:
        """All terms of one total degree. Without a `target`, they hold only the sources."""
        degree = max(len(group), 1) + level
        return _spelled(_powers(len(group), target is not None, degree), target, group)

    def kind(self, term: Term, target: int, level: int) -> int:
        """Terms of one kind are expected to be of one size: they share a degree and own power."""
        return sum(power * (17 if variable == target else 16) for variable, power in term)

    def evaluate(self, packed: Packed, values: Array, channels: int) -> Array:
        """(terms, rows), from the `values` (used, rows) of the packed variables."""
        lagged, own = packed.variables[:, None] >= channels, packed.variables % channels
        shifts, scales = np.where(lagged, 0.0, self.shifts[own]), self.scales[own]
        columns = np.empty((len(packed.places), values.shape[1]))
        _polynomials(values, shifts, scales, packed.places, packed.powers, columns)
        return columns

    def slope(self, group: Group) -> float:
        """What turns the coefficient of a group's first term into one of plain products."""
        return float(1 / self.scales[list(group), 1].prod())


@dataclass(frozen=True)
class Harmonics:
    """Sines and cosines of whole combinations of phases. A term is a cosine if its first power is
    positive, and otherwise a sine."""

    def shell(self, target: int | None, group: Group, level: int) -> list[Term]:
        return _spelled(_multiples(len(group), level), target, group)

    def kind(self, term: Term, target: int, level: int) -> int:
        return 16 * level + sum(variable != target for variable, _ in term)

    def evaluate(self, packed: Packed, values: Array, channels: int) -> Array:
        columns = np.empty((len(packed.places), values.shape[1]))
        _harmonics(values, packed.variables >= channels, packed.places, packed.powers, columns)
        return columns


Basis = Polynomials | Harmonics


def _spelled(patterns: list[tuple[int, ...]], target: int | None, group: Group) -> list[Term]:
    """A pattern has the sources' powers, and then the target's."""
    members = (*group, -1 if target is None else target)
    return [
        tuple([factor for factor in zip(members, powers, strict=True) if factor[1]])
        for powers in patterns
    ]


@lru_cache(256)
def _powers(sources: int, with_target: bool, degree: int) -> list[tuple[int, ...]]:
    if degree > HIGHEST_POWER:
        return []
    choices = [range(1, degree + 1)] * sources + [range(degree + 1 if with_target else 1)]
    return [powers for powers in product(*choices) if sum(powers) == degree]


@lru_cache(256)
def _multiples(sources: int, level: int) -> list[tuple[int, ...]]:
    """Averaging over cycles leaves only the combinations that sum to zero, so they come first."""
    if not sources:
        own = (2 * level + 1, 2 * level + 2) if level < HIGHEST_POWER else ()
        return [(sign * multiple,) for multiple in own for sign in (1, -1)]
    reach = range(-min(level + 3, HIGHEST_POWER), min(level + 3, HIGHEST_POWER) + 1)
    every = product(*[reach] * (sources + 1))
    return [own for own in every if all(own[:-1]) and _harmonic_level(own) == level]


def _harmonic_level(multiples: tuple[int, ...]) -> int:
    """Level 0 has θⱼ - θᵢ for a pair, and such as θⱼ + θₖ - 2θᵢ for a triad."""
    sources, sizes = len(multiples) - 1, [abs(multiple) for multiple in multiples]
    if sum(multiples) == 0:
        return max(sum(sizes) // 2 - sources, 0)
    return max(sizes) if sources == 1 else max(sum(sizes) - sources, 1)


@kernel
def _stieltjes(values: Array, shifts: Array, scales: Array) -> None:
    rows = values.shape[1]
    last, current = np.empty(rows), np.empty(rows)
    for variable in range(len(values)):
        x, scale = values[variable], 0.0
        for row in range(rows):
            last[row], current[row] = 0.0, 1.0
        for power in range(HIGHEST_POWER):
            shift = energy = 0.0
            for row in range(rows):
                shift += x[row] * current[row] ** 2 / rows
            for row in range(rows):
                last[row] = (x[row] - shift) * current[row] - scale * last[row]
                energy += last[row] ** 2 / rows
            # A variable with few distinct values has only so many polynomials. The rest are 0.
            scale = np.sqrt(energy)
            if scale <= 1e-7 * scales[variable, 1] or scale == 0:
                break
            for row in range(rows):
                last[row], current[row] = current[row], last[row] / scale
            shifts[variable, power], scales[variable, power + 1] = shift, scale


@kernel
def _polynomials(
    values: Array, shifts: Array, scales: Array, places: Array, powers: Array, columns: Array
) -> None:
    rows = values.shape[1]
    first = np.zeros(len(values) + 1, np.int64)  # where each variable's powers start in the table
    for term in range(len(places)):
        for factor in range(MOST_FACTORS):
            after = places[term, factor] + 1
            first[after] = max(first[after], powers[term, factor])
    table = np.empty((first.sum() + 1, rows))
    for row in range(rows):
        table[0, row] = 1.0
    for variable in range(len(values)):
        x, start, highest = values[variable], first[variable], first[variable + 1]
        first[variable + 1] += start
        for power in range(highest):
            current = table[start + power if power else 0]
            last, new = table[start + power - 1 if power > 1 else 0], table[start + power + 1]
            shift, scale = shifts[variable, power], scales[variable, power + 1]
            inverse = 1 / abs(scale) if scale else 0.0
            carry = max(scales[variable, power], 0.0) if scale > 0 else 0.0
            for row in range(rows):
                new[row] = ((x[row] - shift) * current[row] - carry * last[row]) * inverse
    for term in range(len(places)):
        place, power, column = places[term], powers[term], columns[term]
        a = table[first[place[0]] + power[0] if power[0] else 0]
        b = table[first[place[1]] + power[1] if power[1] else 0]
        c = table[first[place[2]] + power[2] if power[2] else 0]
        d = table[first[place[3]] + power[3] if power[3] else 0]
        for row in range(rows):
            column[row] = a[row] * b[row] * c[row] * d[row]


@kernel
def _harmonics(values: Array, lagged: Array, places: Array, powers: Array, columns: Array) -> None:
    """Products of complex exponentials, which spare a sine for each term and row."""
    rows = values.shape[1]
    first = np.zeros(len(values) + 1, np.int64)
    for term in range(len(places)):
        for factor in range(MOST_FACTORS):
            after = places[term, factor] + 1
            first[after] = max(first[after], abs(powers[term, factor]))
    cosines, sines = np.empty((first.sum() + 1, rows)), np.empty((first.sum() + 1, rows))
    for variable in range(len(values)):
        x, one, highest = values[variable], first[variable] + 1, first[variable + 1]
        first[variable + 1] += first[variable]
        for row in range(rows):
            cosines[one, row] = x[row] if lagged[variable] else np.cos(x[row])
            sines[one, row] = 0.0 if lagged[variable] else np.sin(x[row])
        for line in range(one + 1, one + highest):
            for row in range(rows):
                cosine, sine = cosines[line - 1, row], sines[line - 1, row]
                cosines[line, row] = cosine * cosines[one, row] - sine * sines[one, row]
                sines[line, row] = sine * cosines[one, row] + cosine * sines[one, row]
    spare = np.empty(rows)
    for term in range(len(places)):
        is_sine = powers[term, 0] < 0
        real, imaginary = (spare, columns[term]) if is_sine else (columns[term], spare)
        for row in range(rows):
            real[row], imaginary[row] = 1.0, 0.0
        for factor in range(MOST_FACTORS):
            power = powers[term, factor]
            if power:
                line, sign = first[places[term, factor]] + abs(power), 1.0 if power > 0 else -1.0
                cosine_of, sine_of = cosines[line], sines[line]
                for row in range(rows):
                    cosine, sine, before = cosine_of[row], sign * sine_of[row], real[row]
                    real[row] = before * cosine - imaginary[row] * sine
                    imaginary[row] = before * sine + imaginary[row] * cosine
