from similis.embedding.adam import Adam
from similis_server.rounds.schedule import request_round
from tests.server.visitors import Visitor
from tests.server.workers import run_jobs

STUDY = "/api/v1/studies/flowers/"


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
        step = Adam.step
        patch.setattr(Adam, "step", lambda self, rate, *rest: step(self, 1e30, *rest))
        failed, kept = run_round()

    assert (failed["state"], kept) == ("failed", good)
    assert failed["error"].startswith("The fit diverged")
    assert Visitor(study).session.trials.filter(round_number=1).count() == 43
    recovered, new = run_round()
    assert recovered["state"] == "finished" and new != good
