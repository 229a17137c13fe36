"""A questionnaire as a researcher writes it: a list of items, some of them ready-made."""

import json
from typing import Any

import yaml
from django.utils.translation import gettext_noop
from rest_framework import serializers

from similis_server.core.refusals import Refusal, TooLarge, faults_in, refuse_unknown
from similis_server.kinds.questionnaire.models import BETWEEN_CHOICES, Question

Item = dict[str, Any]
Type, Release = Question.Type, Question.Release

MOST_QUESTIONS = 100
MOST_BYTES = 200_000
_MOST_OPTIONS = 100
_MOST_POINTS = 11
_OF_TYPE: dict[str, tuple[str, ...]] = {
    Type.SINGLE: ("options",),
    Type.MULTIPLE: ("options",),
    Type.SCALE: ("min", "max", "min_label", "max_label"),
    Type.NUMBER: ("min", "max"),
    Type.TEXT: (),
}
"""The fields that only some types have."""

READY_MADE: dict[str, Item] = {
    "age": {
        "type": "number",
        "text": gettext_noop("How old are you, in years?"),
        "min": 1,
        "max": 120,
    },
    "gender": {
        "type": "single",
        "text": gettext_noop("What is your gender?"),
        "options": [
            gettext_noop("Woman"),
            gettext_noop("Man"),
            gettext_noop("Non-binary"),
            gettext_noop("Another gender"),
            gettext_noop("Prefer not to say"),
        ],
    },
    "vision": {
        "type": "single",
        "text": gettext_noop("How is your eyesight right now?"),
        "options": [
            gettext_noop("Normal"),
            gettext_noop("Normal with the glasses or lenses that I am wearing"),
            gettext_noop("Impaired"),
        ],
    },
    "colour_vision": {
        "type": "single",
        "text": gettext_noop("Do you have any kind of colour blindness?"),
        "options": [gettext_noop("No"), gettext_noop("Yes"), gettext_noop("Not sure")],
    },
    "feedback": {
        "type": "text",
        "text": gettext_noop("Was anything unclear? Do you have any comments?"),
        "when": "after",
    },
}


class _Keyword(serializers.ChoiceField):
    """One of a few words, in any case."""

    def to_internal_value(self, data: Any) -> str:
        if (word := str(data).strip().lower()) not in self.choices:
            raise serializers.ValidationError(f"Give one of {', '.join(self.choices)}.")
        return word


class ItemSerializer(serializers.Serializer[Any]):
    name = serializers.RegexField(
        r"\A[A-Za-z][A-Za-z0-9_]*\Z",
        max_length=40,
        error_messages={"invalid": "Begin with a letter, and use only a-z, digits and _."},
        help_text="Of its column in exports.",
    )
    type = _Keyword(Type.values)
    text = serializers.CharField(max_length=1000)
    required = serializers.BooleanField(default=False)  # type: ignore[assignment]
    when = _Keyword(Question.When.values, default=Question.When.BEFORE.value)
    release = _Keyword(
        Release.values, required=False, help_text="By default `summary`, and for text `nothing`."
    )
    options = serializers.ListField(
        child=serializers.CharField(max_length=200),
        required=False,
        min_length=2,
        max_length=_MOST_OPTIONS,
    )
    min = serializers.IntegerField(required=False, min_value=-(10**15), max_value=10**15)
    max = serializers.IntegerField(required=False, min_value=-(10**15), max_value=10**15)
    min_label = serializers.CharField(required=False, max_length=100)
    max_label = serializers.CharField(required=False, max_length=100)

    def validate(self, item: Item) -> Item:
        kind = item["type"]
        strangers = {name for names in _OF_TYPE.values() for name in names} - set(_OF_TYPE[kind])
        if misplaced := sorted(strangers & set(item)):
            raise serializers.ValidationError(f"A {kind} question has no {misplaced[0]}.")
        if "options" in _OF_TYPE[kind]:
            _check_options(item.get("options", []), kind)
        if kind == Type.SCALE:
            item = {"min": 1, "max": 5} | item
            if item["max"] - item["min"] >= _MOST_POINTS:
                raise serializers.ValidationError(f"A scale has at most {_MOST_POINTS} points.")
        if {"min", "max"} <= set(item) and item["min"] >= item["max"]:
            raise serializers.ValidationError("Its min must be less than its max.")
        release = item.get("release", Release.SUMMARY.value)
        if kind == Type.TEXT and release == Release.SUMMARY:
            release = Release.NOTHING.value
        return item | {"release": release}


def _check_options(options: list[str], kind: str) -> None:
    if not options or len(set(options)) < len(options):
        raise serializers.ValidationError("Give it two or more options, all different.")
    if kind == Type.MULTIPLE and BETWEEN_CHOICES.strip() in "".join(options):
        raise serializers.ValidationError(
            "Exports put | between choices, so no option can hold it."
        )


def read_items(given: object) -> list[Item]:
    """Checked items, each with all its fields. A ready-made item needs only its name."""
    if isinstance(given, dict) and list(given) == ["questions"]:
        given = given["questions"]
    if not isinstance(given, list) or len(given) > MOST_QUESTIONS:
        raise Refusal(f"A questionnaire is a list of at most {MOST_QUESTIONS} questions.")
    items: dict[str, Item] = {}
    for number, entry in enumerate(given, 1):
        fields = entry if isinstance(entry, dict) else {"name": entry}
        if "type" not in fields:
            name = fields.get("name")
            if not (isinstance(name, str) and name in READY_MADE):
                raise Refusal(
                    f"Question {number}: Give it a name, a type and a text, or name a ready-made "
                    f"one: {', '.join(READY_MADE)}."
                )
            fields = READY_MADE[name] | fields
        form = ItemSerializer(data=fields)
        refuse_unknown(fields, form.fields, f"Question {number}: ")
        if not form.is_valid():
            raise Refusal(f"Question {number}: {' '.join(faults_in(form.errors))}")
        item = dict(form.validated_data)
        if items.setdefault(item["name"].lower(), item) is not item:
            raise Refusal(f"Two questions are named {item['name']}.")
    return list(items.values())


class _TextLoader(yaml.BaseLoader):
    """Every value stays text, so that the option `No` is not false, and `18:30` no number."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        # A forgotten dash would otherwise let one question overwrite another.
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a field comes twice", problem_mark=node.start_mark)
        return mapping


def read_file(name: str, content: bytes | str) -> list[Item]:
    """The items of a JSON file, or else of a YAML file."""
    if len(content) > MOST_BYTES:
        raise TooLarge(f"{name} is over the limit of {MOST_BYTES:,} bytes.", "too_large")
    try:
        is_json = name.lower().endswith(".json")
        parsed = json.loads(content) if is_json else yaml.load(content, _TextLoader)
    except (yaml.reader.ReaderError, UnicodeError) as error:
        raise Refusal(f"{name} is not Unicode text. Save it as YAML or JSON, in UTF-8.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        where = getattr(error, "problem_mark", None)
        fault = f"line {where.line + 1}: {getattr(error, 'problem', '')}" if where else error
        raise Refusal(f"Cannot read {name}: {fault}.") from error
    return read_items(parsed)
