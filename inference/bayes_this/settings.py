"""What `infer` can be asked."""

from dataclasses import dataclass
from typing import Literal, get_args

from numpy.typing import ArrayLike

from bayes_this.errors import InputError

Method = Literal["fdr", "credible", "stls"]

# The settings that are off by default and mean something to some methods only.
_SPECIAL = {
    "undirected": ("fdr",),
    "diffusive": ("fdr",),
    "remove_induced": ("fdr",),
    "noise_covariance": ("credible", "stls"),
    "magnitude": ("credible", "stls"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords of `infer`.

    order: the most members that a hyperedge can have: 2, 3 or 4.
    method: "fdr" holds the false discovery rate; "credible" is the paper's rule; "stls" is THIS.
    fdr: the share of false hyperedges to accept in each order.
    undirected: every hyperedge acts on all its members, so their evidence is pooled.
    diffusive: nodes feel only differences of states. Needs common units.
    phases: states are angles in radians, wrapped or not.
    remove_induced: drop pairs that triads explain. Needs common units. On if undirected.
    center: the point of the Taylor expansion; the mean by default.
    noise_sd: of the derivatives if they are given, else of the states; one or one per channel.
        The paper's method and check then take it as known. The default rule always measures it.
    level: of the credible interval.
    magnitude: keep coefficients larger than this, in place of the credible interval.
    threshold: THIS's λ.
    difference_order: of the finite differences that the paper's methods use.
    noise_covariance: (samples, samples), of the derivatives' noise, up to a factor.
    """

    order: int = 3
    method: Method = "fdr"
    fdr: float = 0.05
    undirected: bool = False
    diffusive: bool = False
    phases: bool = False
    remove_induced: bool | None = None
    center: ArrayLike | None = None
    noise_sd: ArrayLike | None = None
    level: float = 0.997
    magnitude: float | None = None
    threshold: float = 0.1
    difference_order: int = 2
    noise_covariance: ArrayLike | None = None

    def __post_init__(self) -> None:
        if self.order not in (2, 3, 4):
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
