"""The commands and code that the manual shows."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

from similis.features.table import Features
from similis.judgments.frames import to_frame
from similis_cli.main import app
from tests.library.evaluation.samples import simulated

DOCS = Path(__file__).parents[2] / "docs"


def test_every_command_and_option_that_it_shows_exists():
    root, unknown, seen = get_command(app), [], 0
    for page in DOCS.glob("*.md"):
        text = page.read_text().replace("\\\n", " ")
        for line in re.findall(r"(?:^|`)similis ([a-z][^`#|\n]*)", text, re.MULTILINE):
            command, words, seen = root, line.split(), seen + 1
            while hasattr(command, "commands") and words and words[0].isascii():
                command = command.commands.get(words.pop(0))
            known = {n for p in getattr(command, "params", []) for n in p.opts + p.secondary_opts}
            shown = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words))) - {"--help"}
            if command is None or shown - known:
                unknown.append((page.name, line))

    assert (unknown, seen > 50) == ([], True)


@pytest.mark.parametrize(
    ("page", "result"), [("images", "item"), ("library", "model"), ("networks", "rows")]
)
def test_its_python_runs(page, result, drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, points = list(drawn[1]), np.array(list(drawn[1].values()))
    for name in ("train.csv", "test.csv", "judgments.csv"):
        to_frame(simulated(names, points, 60)).to_csv(name, index=False)
    for name in ("features.npz", "mine.npz"):
        Features(names, points, "truth").save(name)
    shutil.make_archive("photos", "zip", drawn[0])
    made = {"features_frame": pd.DataFrame(points, names)}

    for code in re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.DOTALL):
        exec(code, made)

    assert made[result]
