"""Hypergraphs, and dynamics on them, to try the inference where the truth is known."""

from bayes_this.simulate.dynamics import Dynamics as Dynamics
from bayes_this.simulate.dynamics import box_points as box_points
from bayes_this.simulate.hypergraphs import Hypergraph as Hypergraph
from bayes_this.simulate.hypergraphs import flag_complex as flag_complex
from bayes_this.simulate.hypergraphs import random_hypergraph as random_hypergraph
from bayes_this.simulate.independent import INDEPENDENT as INDEPENDENT
from bayes_this.simulate.independent import independent_channels as independent_channels
from bayes_this.simulate.roaming import SYSTEMS as SYSTEMS
from bayes_this.simulate.roaming import Simulation as Simulation
from bayes_this.simulate.roaming import record as record
from bayes_this.simulate.surrogates import phase_surrogate as phase_surrogate
