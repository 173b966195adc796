"""Run a hoi-dask command on SLURM workers. Start it in a folder that the compute nodes share.

python deploy/slurm.py --jobs 8 --queue short -- analyze events.parquet -o results
"""

import argparse
import socket
import sys

from dask_jobqueue import SLURMCluster
from distributed import Client

from hoi_dask.cli import run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=4, help="SLURM jobs, with one worker each")
    parser.add_argument("--cores", type=int, default=8, help="for each job")
    parser.add_argument("--memory", default="16GiB", help="for each job")
    parser.add_argument("--walltime", default="01:00:00")
    parser.add_argument("--queue")
    parser.add_argument("--account")
    parser.add_argument("--host", default=socket.gethostname(), help="as compute nodes reach us")
    parser.add_argument("command", nargs="+", help="the arguments of hoi-dask, after --")
    options = parser.parse_args()

    cluster = SLURMCluster(
        cores=options.cores,
        processes=1,  # the kernels release the GIL, and threads share their data
        memory=options.memory,
        walltime=options.walltime,
        queue=options.queue,
        account=options.account,
        security=True,  # one-time TLS keys, since other users can reach the scheduler's port
        scheduler_options={"host": options.host, "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--dashboard-address", "127.0.0.1:0"],
        job_script_prologue=["export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1"],
    )
    with cluster, Client(cluster):
        print(f"Dashboard: {cluster.dashboard_link}", file=sys.stderr)
        cluster.scale(jobs=options.jobs)
        return run(options.command)


if __name__ == "__main__":
    sys.exit(main())
