"""A study's dimensions, their names, and its report."""

from dataclasses import replace

import numpy as np
import pytest
from django.contrib.auth.models import User

from similis.embedding.model import Model
from similis.errors import SimilisError
from similis.progress import silent
from similis_server.releases.reports import write_report
from similis_server.studies import files
from tests.server.visitors import Visitor

ADDRESS = "/api/v1/studies/flowers/dimensions/"
RNG = np.random.default_rng(0)
POINTS = np.linalg.qr(np.column_stack([np.ones(20), RNG.normal(size=(20, 2))])).Q[:, 1:]


def add_round(study, scales):
    """A model whose members all have `POINTS`, stretched by `scales`."""
    names = tuple(study.stimuli.order_by("index").values_list("name", flat=True))
    mean = np.stack([POINTS * scales] * 2)
    model = replace(Model(names, mean, mean * 0 + 0.01), cutoff=1)
    stored = files.store(f"{study.folder}/model.npz", model.save)
    number = study.rounds.count() + 1
    study.rounds.create(
        number=number, state="finished", refitted=True, judgments=1, model_file=stored
    )
    return names


@pytest.fixture
def names(study):
    Visitor(study).complete()
    return add_round(study, [2, 1])


def named(researcher):
    return [each["name"] for each in researcher.get(ADDRESS).json()["dimensions"]]


def test_each_axis_shows_its_ends_and_its_share_of_a_pairs_distance(study, names, researcher):
    order = POINTS[:, 0].argsort()
    study.retired = [int(order[0])]
    study.save()

    found = researcher.get(ADDRESS, {"first": names[0], "second": names[1]}).json()["dimensions"]

    ends = {found[0]["top"][0]["index"], found[0]["bottom"][-1]["index"]}
    gap = np.square((POINTS[0] - POINTS[1]) * [2, 1])
    assert ends == {order[1], order[-1]}
    assert [each["share"] for each in found] == pytest.approx([0.8, 0.2])
    assert [each["contribution"] for each in found] == pytest.approx(gap / gap.sum(), abs=1e-5)
    assert researcher.get(ADDRESS, {"first": names[0], "second": "x"}).status_code == 404


def test_a_name_follows_its_axis_when_a_refit_reorders_and_turns_it(study, names, researcher):
    for name in ("Hue", "Colour"):
        researcher.post(ADDRESS, {"round": 1, "number": 1, "name": name}, format="json")
    assert named(researcher) == ["Colour", ""]

    add_round(study, [-1, 2])
    stale = researcher.post(ADDRESS, {"round": 1, "number": 1, "name": "Size"}, format="json")
    assert (stale.status_code, named(researcher)) == (409, ["", "Colour"])

    researcher.post(ADDRESS, {"round": 2, "number": 2}, format="json")
    assert (named(researcher), study.dimension_names.count()) == (["", ""], 0)


def test_the_page_keeps_names_as_text_and_explains_what_is_missing(study, researcher, client):
    client.force_login(User.objects.get())
    page = "/studies/flowers/dimensions/"
    assert "once a round has fitted a model" in client.get(page).text

    Visitor(study).complete()
    first, second, *_ = add_round(study, [2, 1])
    researcher.post(ADDRESS, {"round": 1, "number": 2, "name": "<b>Size"}, format="json")

    compared = client.get(page, {"first": first, "second": second}).text
    assert "<td>2. &lt;b&gt;Size</td>" in compared and compared.count('loading="lazy"') == 16
    assert "no image named &#x27;x&#x27;" in client.get(page, {"first": first, "second": "x"}).text


def test_a_studys_report_shows_its_model_and_pictures(make_study, tmp_path):
    study = make_study(session_trials=10, catch_trials=0, probe_trials=0)
    with pytest.raises(SimilisError, match="no judgments that count"):
        write_report(study, tmp_path / "report.html", silent)
    Visitor(study).complete()
    add_round(study, [2, 1])

    write_report(study, tmp_path / "report.html", silent)

    page = (tmp_path / "report.html").read_text()
    assert "<th>Judgments</th><td>10</td>" in page and "<th>Its dimensions</th><td>2</td>" in page
    assert page.count("<img") == 5
