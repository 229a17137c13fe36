import numpy as np
import pytest

from similis.embedding.inference.posterior import Posterior
from similis_server.rounds.schedule import request_round
from tests.server.visitors import Visitor
from tests.server.workers import run_jobs

STUDY = "/api/v1/studies/flowers/"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_fit_that_diverges_says_so_and_leaves_the_last_model_in_use(
    make_study, researcher, monkeypatch
):
    study = make_study(round_trials=200, dimensions=2)

    def run_round():
        Visitor(study).complete()
        request_round(study.pk)
        run_jobs()
        model = researcher.get(f"{STUDY}model.npz").getvalue()
        return researcher.get(f"{STUDY}rounds/").json()[-1], model

    _, good = run_round()
    with monkeypatch.context() as patch:
        patch.setattr(Posterior, "gradient", lambda self, *pulls: self.at.flat * np.nan)
        failed, kept = run_round()

    assert (failed["state"], kept) == ("failed", good)
    assert failed["error"].startswith("The fit diverged")
    assert Visitor(study).session.trials.filter(round_number=1).count() == 43
    recovered, new = run_round()
    assert recovered["state"] == "finished" and new != good
