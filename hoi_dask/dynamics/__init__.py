"""Time series in, hypergraph out: reading, fitting on the cluster, and reporting."""
