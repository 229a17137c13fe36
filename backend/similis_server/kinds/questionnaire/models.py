"""A study's questions, and what an answer to each means."""

import re
from typing import Any

from django.db import models

from similis_server.core.refusals import Refusal
from similis_server.studies.models import Study

TRIAL_KIND = "questionnaire"
MOST_CHARACTERS = 1000
"""Of an answer that is typed."""
BETWEEN_CHOICES = " | "

_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,15})?")


class Question(models.Model):
    """One wording of a question. Trials refer to it, so an edit of `asked` makes another row."""

    class Type(models.TextChoices):
        SINGLE = "single", "Single choice"
        MULTIPLE = "multiple", "Multiple choice"
        SCALE = "scale"
        NUMBER = "number"
        TEXT = "text", "Short text"

    class When(models.TextChoices):
        BEFORE = "before", "Before the trials"
        AFTER = "after", "After the trials"

    class Release(models.TextChoices):
        SUMMARY = "summary", "A summary"
        ANSWERS = "answers", "Each person's answer"
        NOTHING = "nothing"

    study = models.ForeignKey(Study, models.CASCADE, related_name="questions")
    name = models.CharField(max_length=40, help_text="Of its column in exports.")
    asked = models.JSONField(help_text="Its type, its text, and the answers that it takes.")
    when = models.CharField(max_length=10, choices=When)
    release = models.CharField(max_length=10, choices=Release, help_text="What a release holds.")
    position = models.PositiveSmallIntegerField(null=True, help_text="Empty: no longer asked.")

    def __str__(self) -> str:
        return self.name

    @property
    def type(self) -> str:
        return str(self.asked["type"])

    @property
    def options(self) -> list[Any]:
        """What an answer's `choices` are places among. Empty if the answer is typed."""
        if self.type == self.Type.SCALE:
            return list(range(self.asked["min"], self.asked["max"] + 1))
        return list(self.asked.get("options", []))

    def require_answer(self, choices: list[int], response: str | None) -> None:
        """Refuse what is no answer to it. Giving nothing skips it, unless it is required."""
        typed = (response or "").strip()
        if not (choices or typed):
            if self.asked["required"]:
                raise Refusal("This question needs an answer.")
        elif count := len(self.options):
            several = self.type == self.Type.MULTIPLE
            valid = len(set(choices) & set(range(count)))
            if typed or valid != len(choices) or (valid > 1 and not several):
                what = "different numbers" if several else "one number"
                raise Refusal(f"choices: Give {what} from 0 to {count - 1}.")
        elif choices or len(typed) > MOST_CHARACTERS:
            raise Refusal(f"response: Give text of at most {MOST_CHARACTERS:,} characters.")
        elif self.type == self.Type.NUMBER:
            if not _NUMBER.fullmatch(typed):
                raise Refusal("response: Give a number, such as 42 or 1.5.")
            number = float(typed)
            if not self.asked.get("min", number) <= number <= self.asked.get("max", number):
                raise Refusal("response: This number is outside the question's min and max.")

    def value(self, choices: list[int], response: str | None) -> Any:
        """An answer as a cell of an export, or None if the question was skipped."""
        if chosen := [self.options[place] for place in sorted(choices)]:
            return BETWEEN_CHOICES.join(chosen) if self.type == self.Type.MULTIPLE else chosen[0]
        typed = " ".join((response or "").split())
        return float(typed) if typed and self.type == self.Type.NUMBER else typed or None
