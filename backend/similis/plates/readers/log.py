"""A model's readings on disk: JSON lines, each written as it arrives, raw reply and all."""

import json
import math
import threading
from pathlib import Path
from typing import Any

from similis.errors import SimilisError
from similis.plates.readings import CHOICES, PEOPLE, RECIPE

Reading = dict[str, Any]

_IDENTITY = ("reader", "shown", "mode", *RECIPE)


def read_log(path: Path) -> list[Reading]:
    """The latest attempt at each image. A last line that a crash cut short is passed over."""
    latest = {}
    lines = path.read_bytes().split(b"\n")
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            reading = json.loads(line)
            _check(reading)
            latest[_identity(reading)] = reading
        except (ValueError, KeyError, TypeError, RecursionError):
            if number < len(lines) or not line.startswith(b'{"reader"'):
                raise SimilisError(
                    f"Line {number} of {path} is not a model's plate reading."
                ) from None
    return list(latest.values())


class ReadingLog:
    """One reader's part of a file. `settings` are whatever changes the reader's answers."""

    def __init__(self, path: Path, reader: str, settings: dict[str, Any]) -> None:
        if path.suffix.lower() != ".jsonl":
            raise SimilisError(f"Readings are JSON lines, so end the name {path} in .jsonl.")
        if not _may_name_a_model(reader):
            raise SimilisError(f"A model cannot be named {reader!r}.")
        self._path, self._reader, self._settings = path, reader, settings
        self._lock = threading.Lock()
        earlier = read_log(path) if path.exists() else []
        self._answered = {
            _identity(reading): reading
            for reading in earlier
            if reading["reader"] == reader and not reading["error"]
        }
        if any(reading.get("settings") != settings for reading in self._answered.values()):
            raise SimilisError(
                f"{path} holds readings by {reader} under other settings. "
                "Give this run its own --name, or another file."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        self._end_last_line()

    def answer_to(self, question: Reading) -> Reading | None:
        """The earlier reading of this image, unless there was none or it failed."""
        return self._answered.get(_identity({"reader": self._reader, **question}))

    def append(self, outcome: Reading) -> Reading:
        """Save a question with its outcome."""
        reading = {"reader": self._reader, **outcome, "settings": self._settings}
        with self._lock, self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(reading) + "\n")
        return reading

    def _end_last_line(self) -> None:
        with self._path.open("a+b") as file:
            file.seek(0)
            last = file.read().rpartition(b"\n")[2]
            try:
                json.loads(last)
            except ValueError:
                file.truncate(file.tell() - len(last))
            else:
                file.write(b"\n")


def _check(reading: Reading) -> None:
    """Raise an error unless `results` can rely on the reading, and take it for a model's."""
    words = [reading[name] for name in ("reader", "text", "pair", "response", "error")]
    if not (
        all(isinstance(word, str) for word in words)
        and _may_name_a_model(reading["reader"])
        and len(reading["text"]) == 2
        and 0 <= reading["contrast"] < math.inf
        and all(reading[name] in choices for name, choices in CHOICES.items())
    ):
        raise ValueError


def _may_name_a_model(name: str) -> bool:
    return name.strip().lower() not in (PEOPLE, "") and name.isprintable() and len(name) <= 200


def _identity(reading: Reading) -> tuple[Any, ...]:
    return tuple(reading[column] for column in _IDENTITY)
