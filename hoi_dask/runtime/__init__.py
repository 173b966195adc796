"""What every job stands on: the cluster, the result folder and the terminal."""
