"""Other people's time series, as keywords for `bayes_this.infer`, with the truth where it is known.

A truth is a set of (target, sorted sources). No loader gives more than the time step and the
division into recordings.
"""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import PUBLIC

SERIES = PUBLIC / "series"


def read_truth(file, label=str):
    frame = pd.read_csv(SERIES / file, dtype=str)
    return {
        (label(target), tuple(sorted(map(label, sources.split(";")))))
        for target, sources in zip(frame["target"], frame["sources"], strict=True)
    }


def read_series(file, dt=1.0, recording=None):
    frame = pd.read_csv(SERIES / file)
    frame = frame.drop(columns=["time", "Time", "date"], errors="ignore")
    if recording is None:
        return {"states": frame, "dt": dt}
    parts = frame.groupby(recording, sort=False)
    return {"states": [own.drop(columns=recording) for _, own in parts], "dt": dt}


def _dataset(file, truth, dt=1.0, recording=None):
    return lambda: (read_truth(truth), read_series(file, dt, recording))


DATASETS = {
    **{
        f"lorenz96-F{forcing}-{number}": _dataset(
            f"lorenz96/F{forcing}_T1000_{number}.csv", "lorenz96/truth.csv", 0.05
        )
        for forcing in (10, 40)
        for number in (1, 2)
    },
    "optoelectronic": _dataset("optoelectronic/series.csv", "optoelectronic/truth.csv"),
    **{
        f"dream3-{name}": _dataset(
            f"dream3/100_{name}.csv", f"dream3/100_{name}_truth.csv", 10.0, "run"
        )
        for name in ("Ecoli1", "Ecoli2")
    },
    "netsim": _dataset("netsim/series.csv", "netsim/truth.csv", 3.0, "subject"),
    **{
        f"finance-{name}": _dataset(f"finance/{name}.csv", f"finance/{name}_truth.csv")
        for name in "AB"
    },
    "danube": _dataset("danube/series.csv", "danube/truth.csv"),
}


def eeg(file="S003R01.edf"):
    """R01 was recorded with eyes open, and R02 with eyes closed."""
    import edfio

    signals = edfio.read_edf(SERIES / "eeg" / file).signals
    frame = pd.DataFrame({signal.label: signal.data for signal in signals})
    # The file's last block is filled up with zeros.
    end = np.flatnonzero(frame.to_numpy().any(axis=1))[-1] + 1
    return {"states": frame.iloc[:end], "dt": 1 / signals[0].sampling_frequency}


def eeg_zones():
    """The `nodes` keyword that groups the 64 channels in 7 zones."""
    zones = pd.read_csv(SERIES / "eeg/zones.csv").groupby("zone")["sensor"]
    return {f"zone {zone}": list(sensors) for zone, sensors in zones}


def gut():
    """The 25 species, without the metabolites."""
    data = read_series("gut/series.csv", 16.0, "Experiments")
    return data | {"states": [own.filter(like="_OD") for own in data["states"]], "abundances": True}


def malizia_species():
    data = read_series("malizia/lv.csv", 0.01) | {"abundances": True}
    return read_truth("malizia/lv_truth.csv"), data


def malizia_rossler():
    frame = pd.read_parquet(SERIES / "malizia/rossler.parquet").drop(columns="time")
    nodes = {node: [f"{axis}{node}" for axis in "xyz"] for node in range(frame.shape[1] // 3)}
    data = {"states": frame, "dt": 0.02, "nodes": nodes}
    return read_truth("malizia/rossler_truth.csv", int), data


def _shifted(load, seed):
    """Each channel rolled by its own amount, which keeps its behaviour and breaks every link.

    The amounts are spread out, as two channels shifted nearly alike would still be linked.
    """
    data, rng = load(), np.random.default_rng(seed)
    frame = data["states"]
    samples, channels = frame.shape
    shifts = (rng.permutation(channels) + rng.uniform(0, 0.5, channels)) * samples / channels
    columns = zip(frame, shifts.astype(int), strict=True)
    return data | {"states": pd.DataFrame({c: np.roll(frame[c], shift) for c, shift in columns})}


SHIFTED = {
    "eeg": partial(_shifted, eeg),
    "fmri": partial(_shifted, partial(read_series, "fmri/series.csv", 1.89)),
    "danube": partial(_shifted, partial(read_series, "danube/series.csv")),
}
