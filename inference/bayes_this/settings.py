"""What `infer` can be asked."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, get_args

from numpy.typing import ArrayLike

from bayes_this.errors import InputError

Method = Literal["fdr", "credible", "stls"]
Dynamics = Literal["auto", "flow", "map"]
MOST_LAGS = 16

# The settings that are off by default and mean something to some methods only.
_SPECIAL = {
    "undirected": ("fdr",),
    "diffusive": ("fdr",),
    "remove_induced": ("fdr",),
    "abundances": ("fdr",),
    "nodes": ("fdr",),
    "inputs": ("fdr",),
    "noise_covariance": ("credible", "stls"),
    "magnitude": ("credible", "stls"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords of `infer`.

    order: the most members that a hyperedge can have: 2, 3 or 4.
    method: "fdr" holds the false discovery rate; "credible" is the paper's rule; "stls" is THIS.
    fdr: the share of false hyperedges to accept in each order.
    dynamics: "flow" fits rates of change, and "map" the next state. "auto" takes the one that
        predicts held-out samples better.
    lags: how many past samples an equation may use, up to 16. "auto" chooses likewise.
    undirected: every hyperedge acts on all its members, so their evidence is pooled.
    diffusive: nodes feel only differences of states. Needs common units.
    phases: states are angles in radians, wrapped or not. They may drift apart.
    band: (low, high) in cycles per unit of time. Each channel's phase in that band is used.
    abundances: states are amounts that grow in proportion to themselves; zero means absent.
    nodes: each node's name and its channels. Hyperedges then join nodes.
    inputs: the channels that may drive others, and are not fitted themselves.
    remove_induced: what becomes of a pair within a listed triad, which may be a mere trace of it.
        True tells real ones apart where it can, and needs common units. False lists them all,
        marked. By default none is listed, unless the hypergraph is undirected, which means True.
    center: the point of the Taylor expansion; the mean by default.
    noise_sd: of the derivatives if they are given, else of the states; one or one per channel.
        The paper's method and check then take it as known. The default rule always measures it.
    level: of the credible interval.
    magnitude: keep coefficients larger than this, in place of the credible interval.
    threshold: THIS's λ. It acts on each coefficient, in the units of the data.
    difference_order: of the finite differences that the paper's methods use.
    noise_covariance: (samples, samples), of the derivatives' noise, up to a factor.
    """

    order: int = 3
    method: Method = "fdr"
    fdr: float = 0.05
    dynamics: Dynamics = "auto"
    lags: int | Literal["auto"] = "auto"
    undirected: bool = False
    diffusive: bool = False
    phases: bool = False
    band: tuple[float, float] | None = None
    abundances: bool = False
    nodes: Mapping[Hashable, Sequence[Hashable]] | None = None
    inputs: Sequence[Hashable] | None = None
    remove_induced: bool | None = None
    center: ArrayLike | None = None
    noise_sd: ArrayLike | None = None
    level: float = 0.997
    magnitude: float | None = None
    threshold: float = 0.1
    difference_order: int = 2
    noise_covariance: ArrayLike | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.order, Integral) or self.order not in (2, 3, 4):
            raise InputError(f"The order is {self.order}. It must be 2, 3 or 4.")
        if self.method not in get_args(Method):
            raise InputError(f"There is no method {self.method!r}. Use one of {get_args(Method)}.")
        for name in ("fdr", "level"):
            if not 0 < getattr(self, name) < 1:
                raise InputError(
                    f"The {name} is {getattr(self, name)}. It must be between 0 and 1."
                )
        for name in ("threshold", "magnitude"):
            if not (getattr(self, name) or 0) >= 0:
                raise InputError(f"The {name} is {getattr(self, name)}. It can't be negative.")
        for name, methods in _SPECIAL.items():
            value = getattr(self, name)
            if value is not None and value is not False and self.method not in methods:
                raise InputError(
                    f"The method {self.method!r} has no use for {name}. "
                    f"Leave that out, or use the method {methods[0]!r}."
                )
        self._check_form()
        self._check_kind_of_data()

    def _check_form(self) -> None:
        if self.dynamics not in get_args(Dynamics):
            raise InputError(
                f"The dynamics are {self.dynamics!r}. Use one of {get_args(Dynamics)}."
            )
        counted = isinstance(self.lags, Integral) and 1 <= int(self.lags) <= MOST_LAGS
        if self.lags != "auto" and not counted:
            raise InputError(f"The lags are {self.lags!r}. Give auto, or 1 to {MOST_LAGS}.")
        if self.method != "fdr" and (self.dynamics == "map" or self.lags not in ("auto", 1)):
            raise InputError(
                f"The method {self.method!r} fits a flow without lags. Leave out the dynamics and "
                "the lags, or use the method 'fdr'."
            )

    def _check_kind_of_data(self) -> None:
        if self.band is not None:
            try:
                low, high = map(float, self.band)
            except (TypeError, ValueError):
                raise InputError(f"The band is {self.band!r}. Give two frequencies.") from None
            if not 0 < low < high < float("inf"):
                raise InputError(f"The band is {low:g} to {high:g}. Give 0 < low < high.")
            object.__setattr__(self, "band", (low, high))
        if self.abundances and (self.phases or self.band or self.diffusive):
            raise InputError("Abundances can't also be phases, have a band, or be diffusive.")
        if self.phases and self.band:
            raise InputError("A band turns raw signals into phases, so leave out phases or band.")
        if self.nodes is not None:
            if not isinstance(self.nodes, Mapping):
                raise InputError('Give the nodes as a mapping, such as {"a": ["x0", "y0"]}.')
            members = {node: _names(own, "nodes' channels") for node, own in self.nodes.items()}
            object.__setattr__(self, "nodes", members)
        if self.inputs is not None:
            object.__setattr__(self, "inputs", _names(self.inputs, "inputs"))


def _names(given: Any, what: str) -> tuple[Hashable, ...]:
    if isinstance(given, str):
        return (given,)
    if not isinstance(given, Iterable):
        raise InputError(f"The {what} are {given!r}. Give a list of channels.")
    return tuple(given.tolist() if hasattr(given, "tolist") else given)
