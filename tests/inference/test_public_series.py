"""Other people's recordings, with no options beyond the time step and the recordings."""

import numpy as np
import pandas as pd
import pytest

from bayes_this import infer
from tests.inference.systems import false_share, found
from tests.shared import SHARED, needs_shared

pytestmark = [needs_shared, pytest.mark.slow, pytest.mark.filterwarnings("error")]


def read(file):
    return pd.read_csv(SHARED / "data/series" / file).drop(columns="time", errors="ignore")


def truth(file):
    rows = read(file).itertuples()
    return {(row.target, tuple(sorted(row.sources.split(";")))) for row in rows}


def test_the_optoelectronic_network_is_recovered_as_a_map():
    result = infer(read("optoelectronic/series.csv"), dt=1)
    listed, real = found(result), truth("optoelectronic/truth.csv")
    assert 2 * len(listed & real) / (len(listed) + len(real)) >= 0.95
    assert result.model.form.dynamics == "map"
    assert "faster would" not in result.verdict.text


def test_strongly_forced_lorenz96_gives_its_triads_and_no_others():
    listed = found(infer(read("lorenz96/F40_T1000_1.csv"), dt=0.05))
    real = truth("lorenz96/truth.csv")
    triads = {effect for effect in real if len(effect[1]) == 2}
    assert len(listed & triads) >= 0.95 * len(triads)
    assert max(false_share(listed, real, order) for order in (2, 3)) <= 0.05


def test_simulated_fmri_lists_little_that_is_false():
    subjects = [
        own.drop(columns="subject") for _, own in read("netsim/series.csv").groupby("subject")
    ]
    result = infer(subjects, dt=3)
    assert len(found(result) - truth("netsim/truth.csv")) <= 0.2 * len(result.edges)
    assert (result.candidates["order"] == 2).sum() == 15 * 14


def test_one_noise_free_run_of_species_lists_nothing_false_at_order_4():
    result = infer(read("malizia/lv.csv"), dt=0.01, order=4)
    assert np.isfinite(result.candidates[["coefficient", "sd", "score", "q"]].to_numpy()).all()
    real = truth("malizia/lv_truth.csv")
    assert not any(false_share(found(result), real, order) for order in (2, 3, 4))
