"""Whatever is done to a study, in any order, its model is true or says how it is not."""

import csv
import itertools
import os
from collections import Counter

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from PIL import Image

import similis
from similis_server.core.jobs.models import Job
from similis_server.rounds.models import latest_fit
from similis_server.rounds.schedule import SWEEPS_A_FULL_LOOK, sweep
from similis_server.studies import files
from similis_server.studies.imports.stimuli import add_images
from similis_server.studies.models import Study
from tests.server.visitors import Visitor
from tests.server.workers import run_job, run_jobs

API = "/api/v1/studies/flowers/"
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "6"))
PICK = st.integers(0, 99)
SETTINGS = [{"min_rt_ms": 1000}, {"min_rt_ms": 2500}, {"min_grade": 0.4}, {"min_grade": 0.9}]
SETTINGS += [{"dimensions": 1}, {"dimensions": 2}]


class StudyLife(RuleBasedStateMachine):
    def __init__(self, make_study, researcher, folder):
        super().__init__()
        self.undo = transaction.atomic()
        self.undo.__enter__()
        sizes = {"session_trials": 5, "catch_trials": 1, "probe_trials": 0, "round_trials": 10}
        self.slug = make_study(dimensions=2, strategy="random", **sizes).slug
        self.api, self.folder, self.numbers = researcher, folder, itertools.count()
        self.never_shown = set()

    def teardown(self):
        transaction.set_rollback(True)
        self.undo.__exit__(None, None, None)

    @property
    def study(self):
        return Study.objects.get(slug=self.slug)

    def one_of(self, rows, pick):
        return rows.order_by("pk")[pick % rows.count()]

    @initialize()
    def begin_with_a_model(self):
        for rt_ms in (2000, 3000):
            self.answer(1, rt_ms)
        self.api.post(f"{API}rounds/")
        run_jobs()

    @precondition(lambda self: self.study.state == "open")
    @rule(catch_rank=st.sampled_from([1, 2, 8]), rt_ms=st.sampled_from([2000, 3000]))
    def answer(self, catch_rank, rt_ms):
        session = Visitor(self.study).complete(catch_ranks=[catch_rank], rt_ms=rt_ms).session
        shown = {index for each in session.trials.all() for index in (each.query, *each.references)}
        assert not shown & self.never_shown

    @precondition(lambda self: self.study.sessions.exists())
    @rule(pick=PICK)
    def exclude_or_restore(self, pick):
        session = self.one_of(self.study.sessions, pick)
        self.api.patch(f"{API}review/{session.pk}/", {"excluded": not session.excluded})

    @precondition(lambda self: self.study.sessions.exists())
    @rule(pick=PICK)
    def withdraw(self, pick):
        code = self.one_of(self.study.sessions, pick).completion_code
        assert self.api.post(f"{API}withdrawals/", {"code": code}).status_code == 200

    @rule()
    def import_judgments(self):
        names = list(self.study.stimuli.values_list("name", flat=True))
        rng = np.random.default_rng(next(self.numbers))
        rows = [rng.choice(names, 4, replace=False).tolist() for _ in range(4)]
        lines = ["query,reference_1,reference_2,reference_3,choice_1"]
        text = "\n".join(lines + [",".join([*row, row[1]]) for row in rows])
        upload = {"file": SimpleUploadedFile("old.csv", text.encode())}
        assert self.api.post(f"{API}earlier/", upload, format="multipart").status_code == 202
        run_job(Job.objects.get(task="compute.read_earlier"))

    @precondition(lambda self: self.study.earlier.exists())
    @rule(pick=PICK)
    def remove_judgments(self, pick):
        file = self.one_of(self.study.earlier, pick)
        assert self.api.delete(f"{API}earlier/{file.pk}/").status_code == 204

    @rule()
    def add_an_image(self):
        shade = next(self.numbers)
        picture = Image.effect_mandelbrot((16, 16), (-2, -1, 1 + shade / 10, 1), 20)
        picture.save(path := self.folder / f"{shade}.png")
        assert add_images(self.study, self.folder).added == 1
        path.unlink()

    @precondition(lambda self: len(self.never_shown) < 5)
    @rule(pick=PICK)
    def retire_an_image(self, pick):
        index = self.one_of(self.study.stimuli, pick).index
        assert self.api.patch(f"{API}stimuli/{index}/", {"retired": True}).status_code == 200
        self.never_shown.add(index)

    @rule(change=st.sampled_from(SETTINGS))
    def change_settings(self, change):
        assert self.api.patch(API, change).status_code == 200

    @rule()
    def close_or_reopen(self):
        state = "closed" if self.study.state == "open" else "open"
        assert self.api.patch(API, {"state": state}).data["state"] == state

    @rule(jobs=st.integers(1, 7))
    def work_a_little(self, jobs):
        """Leaves a round half done, for the next change to fall into."""
        sweep()
        for _ in range(jobs):
            if job := Job.objects.order_by("pk").first():
                run_job(job)

    @rule()
    def work_until_idle(self):
        for _ in range(5):
            for _ in range(1 if self.study.state == "open" else SWEEPS_A_FULL_LOOK):
                sweep()
            if not run_jobs():
                break
        else:
            raise AssertionError("The workers never come to rest.")
        study, counting, fitted = self.study, self.counting(), self.fitted()
        assert self.api.get(f"{API}model.npz").status_code == (200 if fitted else 404)
        assert not fitted - counting and not study.rounds.filter(state="failed")
        if fit := latest_fit(study):
            assert fit.dimensions == study.dimensions
            assert self.api.get(API).data["behind"]["changed"] == []
            mapped = self.api.get(f"{API}map/").json()["name"]
            assert len(mapped) == study.stimulus_count - len(self.never_shown)
        if study.state == "closed":
            assert fitted == counting

    @rule()
    def close_and_wait(self):
        self.api.patch(API, {"state": "closed"})
        self.work_until_idle()

    @invariant()
    def the_study_says_how_far_behind_its_model_is(self):
        behind, counting, fitted = self.api.get(API).data["behind"], self.counting(), self.fitted()
        if fitted:
            differences = [(counting - fitted).total(), (fitted - counting).total()]
            assert counting and [behind["added"], behind["removed"]] == differences
        else:
            assert behind is None

    def counting(self):
        """The rows of the export, as what they show and their weight."""
        text = self.api.get(f"{API}judgments.csv").getvalue().decode("utf-8-sig")
        return Counter(
            (row["query"], frozenset(references_in(row)), float(row["weight"]))
            for row in csv.DictReader(text.splitlines())
        )

    def fitted(self):
        """The same of the study's current model."""
        if not (fit := latest_fit(self.study)):
            assert self.api.get(f"{API}model.npz").status_code == 404
            return Counter()
        model = files.fetch(fit.model_file, similis.load)
        names, trials = model.stimuli, model.trials
        return Counter(
            (names[query], frozenset(names[each] for each in shown if each >= 0), float(weight))
            for query, shown, weight in zip(
                trials.query, trials.references, model.trial_weight, strict=True
            )
        )


def references_in(row):
    return [name for column, name in row.items() if column.startswith("reference_") and name]


def test_a_model_is_true_or_says_how_it_is_not(make_study, researcher, tmp_path):
    run_state_machine_as_test(
        lambda: StudyLife(make_study, researcher, tmp_path),
        settings=settings(max_examples=EXAMPLES, stateful_step_count=20),
    )
