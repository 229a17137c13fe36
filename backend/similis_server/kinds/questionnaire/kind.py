"""The questionnaire: a trial for each question, before or after those of any task.

A trial's `item` is its `Question`.
"""

import json
from collections.abc import Sequence
from typing import Any

from django.urls import URLPattern, URLResolver, include, path
from numpy.random import Generator
from rest_framework import serializers

from similis.interchange.formats import Table
from similis_server.core import sql
from similis_server.kinds import Given, PlannedTrial, Trait, TrialKind
from similis_server.kinds.questionnaire.answers import traits_of
from similis_server.kinds.questionnaire.edits import items_of
from similis_server.kinds.questionnaire.items import READY_MADE
from similis_server.kinds.questionnaire.models import MOST_CHARACTERS, TRIAL_KIND, Question
from similis_server.participation.models import Answer, Origin
from similis_server.releases.people import participant_table
from similis_server.studies.models import Study
from similis_server.studies.wording import texts_of

_ASKED = """
    SELECT id, "when" FROM questionnaire_question
    WHERE study_id = %s AND position IS NOT NULL ORDER BY position
"""


class Shown(serializers.Serializer[Any]):
    asked = serializers.DictField(
        help_text="Its type, text and required; its options, or the points of its scale, which "
        "`choices` index; and any min, max, min_label, max_label and max_length."
    )
    opening = serializers.BooleanField(help_text="Whether it comes before the instructions.")


class Questionnaire(TrialKind):
    name, label = TRIAL_KIND, "Questionnaire"
    study_kind = ""
    seconds = 10
    shown = Shown
    review_list = "questionnaire"

    def survey(self, study: Study) -> tuple[list[PlannedTrial], list[PlannedTrial]]:
        rows = sql.select(_ASKED, study.pk)
        before, after = (
            [PlannedTrial(self.name, Origin.SURVEY, item=item) for item, at in rows if at == when]
            for when in Question.When.values
        )
        return before, after

    def compose(self, study: Study, rng: Generator) -> list[PlannedTrial]:
        return [trial for part in self.survey(study) for trial in part]

    def present(self, study: Study, trials: Sequence[PlannedTrial]) -> list[dict[str, Any]]:
        return [
            {"asked": _worded(study, question), "opening": question.when == Question.When.BEFORE}
            for question in _questions([trial.item for trial in trials])
        ]

    def validate(self, study: Study, trial: PlannedTrial, given: Given) -> None:
        _questions([trial.item])[0].require_answer(given.choices, given.response)

    def score(self, study: Study, answers: Sequence[Answer]) -> list[float]:
        """No question is a catch trial."""
        return []

    def review(self, study: Study, answers: Sequence[Answer]) -> list[dict[str, Any]]:
        questions = _questions([answer.trial.item for answer in answers])
        return [
            {
                "name": each.name,
                "text": each.asked["text"],
                "value": each.value(a.choices, a.response),
            }
            for each, a in zip(questions, answers, strict=True)
        ]

    def table(self, study: Study, include_all: bool) -> Table:
        return participant_table(study)

    def traits(self, study: Study) -> list[Trait]:
        return traits_of(study)

    def panel(self, study: Study) -> dict[str, Any]:
        return {
            "questions": json.dumps(items_of(study)),
            "ready_made": {
                name.replace("_", " ").capitalize(): json.dumps({"name": name} | item)
                for name, item in READY_MADE.items()
            },
            "types": Question.Type.choices,
            "whens": Question.When.choices,
            "releases": Question.Release.choices,
        }

    def urls(self) -> list[URLPattern | URLResolver]:
        return [path("api/v1/", include("similis_server.kinds.questionnaire.api"))]


def _worded(study: Study, question: Question) -> dict[str, Any]:
    """Ready-made items are stored and exported in English, and shown in the study's language."""
    own = texts_of(study) if question.name in READY_MADE else {}
    text, *options = (
        own.get(each, str(each)) for each in (question.asked["text"], *question.options)
    )
    limit = {} if options else {"max_length": MOST_CHARACTERS}
    return {**question.asked, "text": text, "options": options, **limit}


def _questions(numbers: list[int | None]) -> list[Question]:
    found = Question.objects.in_bulk(numbers)
    return [found[number] for number in numbers]
