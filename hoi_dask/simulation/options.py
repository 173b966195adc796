"""What a user can set about simulated time series, on the command line and in Python."""

from dataclasses import dataclass
from math import inf

from bayes_this import InputError
from hoi_dask.options import require_at_least


@dataclass(frozen=True, kw_only=True)
class Simulating:
    """The system to simulate, and how it is recorded.

    Parameters
    ----------
    nodes
        How many channels.
    pairs
        How many hyperedges of two nodes. By default 1.4 for each node.
    triads
        How many of three. By default 0.6 for each node.
    quads
        How many of four.
    directed
        Each hyperedge acts on one of its members, not on all.
    spread
        Weights are uniform within this distance of 1.
    samples
        Rows to write, for each stretch.
    points
        Write random states and their derivatives, as in most of the paper, not trajectories.
    run_length
        Samples until the system is started again from a random state.
    dt
        Time between samples.
    side
        Side of the box that the random states come from.
    noise
        Standard deviation of the measurement noise: by default 0.0005, or 0.1 on derivatives.
    process_noise
        Standard deviation, over one unit of time, of the random kicks that drive the states.
    damping
        How fast each node returns to rest by itself. By default 0 for kuramoto, and 1 otherwise.
    stretches
        Record this many stretches. Between them, the passing hyperedges are drawn again.
    passing
        The share of the hyperedges that pass. The others last throughout.
    seed
        The same seed gives the same data.
    """

    nodes: int = 10
    pairs: int | None = None
    triads: int | None = None
    quads: int = 0
    directed: bool = False
    spread: float = 0.0
    samples: int = 3000
    points: bool = False
    run_length: int = 30
    dt: float = 0.01
    side: float = 1.0
    noise: float | None = None
    process_noise: float = 0.0
    damping: float | None = None
    stretches: int = 1
    passing: float = 0.5
    seed: int = 0

    def __post_init__(self) -> None:
        require_at_least(
            self, nodes=2, pairs=0, triads=0, quads=0, samples=1, run_length=2, stretches=1, seed=0
        )
        _require_positive(self, "dt", "side")
        _require_up_to(self, spread=1, passing=1, noise=inf, process_noise=inf)
        if self.points and self.process_noise:
            raise InputError("--process-noise drives trajectories, and --points has none.")


@dataclass(frozen=True, kw_only=True)
class Roaming:
    """A system that ranges far from any one state. Each kind has defaults of its own.

    Parameters
    ----------
    nodes
        How many nodes. By default 6 to 10.
    samples
        Rows to write, in all runs together. By default 2,000 to 12,000.
    dt
        Time between samples. Not for maps.
    pair_strength
        Factor on the weights of the pairs; 0 leaves them out. Not for lorenz96, which has none.
    triad_strength
        Factor on the weights of the triads; 0 leaves them out.
    noise
        Standard deviation of the measurement noise; relative for species.
    process_noise
        Standard deviation, over one unit of time, of the random kicks that drive the states;
        relative for genes and species. Not for maps.
    seed
        The same seed gives the same data.
    """

    nodes: int | None = None
    samples: int | None = None
    dt: float | None = None
    pair_strength: float = 1.0
    triad_strength: float = 1.0
    noise: float | None = None
    process_noise: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_at_least(self, nodes=1, samples=1, seed=0)
        _require_positive(self, "dt")
        _require_up_to(self, pair_strength=inf, triad_strength=inf, noise=inf, process_noise=inf)


def _require_positive(options: object, *names: str) -> None:
    for name in names:
        if (value := getattr(options, name)) is not None and not 0 < value < inf:
            raise InputError(f"--{name} must be a positive number, not {value}.")


def _require_up_to(options: object, **limits: float) -> None:
    for name, most in limits.items():
        if not 0 <= (value := getattr(options, name) or 0) <= most:
            bounds = "from 0 to 1" if most == 1 else "0 or more"
            raise InputError(f"--{name.replace('_', '-')} must be {bounds}, not {value}.")
