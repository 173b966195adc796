"""Monte Carlo sweeps on the cluster."""
