"""Charts as they are downloaded, with more and longer names than fit on a line."""

from itertools import combinations

import pytest

from similis_server.core import accounts

READERS = [f"lab/model-{number}-with-a-rather-long-name" for number in range(11)] + ["x" * 150]
LEVELS = [{"name": "Chance", "value": 50}, {"name": "Ceiling", "value": 93}]

# The page's own box of each text, and the colour of each filled shape.
MEASURE = """() => ({
  texts: [...document.querySelectorAll("text")].map((text) => ({
    words: text.textContent, ...text.getBoundingClientRect().toJSON()})),
  fills: [...document.querySelectorAll("path")].map((path) => path.getAttribute("fill")),
  page: document.querySelector("svg").getBoundingClientRect().toJSON(),
})"""


def chart(key, places, names):
    def series(name):
        return {"name": name} | {
            end: [value] * len(places) for end, value in (("values", 70), ("low", 65), ("high", 75))
        }

    texts = {"title": "Title", "note": "", "x_label": "Network", "y_label": "% exact"}
    shape = {"kind": "bar", "x": places, "series": list(map(series, names)), "levels": LEVELS}
    return {"key": key, **texts, **shape}


def overlap(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
    return across > 1 and down > 2


@pytest.fixture
def download(page, make_study):
    """Shows charts on a study's overview, and opens the SVG file of each."""
    make_study()

    def download(charts):
        page.route("**/charts/", lambda route: route.fulfill(json=charts))
        page.goto("/studies/flowers/")
        page.get_by_label("User name").fill("admin")
        page.get_by_label("Password").fill(accounts.new_password(accounts.administrator()))
        page.get_by_role("button", name="Sign in").click()
        for each in charts:
            with page.expect_download() as file:
                page.locator(f"[data-chart={each['key']}] [value=svg]").click()
            alone = page.context.new_page()
            alone.set_content(file.value.path().read_text())
            yield alone.evaluate(MEASURE)

    return download


def test_every_name_shows_whole_and_every_series_has_its_own_colour(download):
    charts = [chart("readers", ["plates", "masks"], READERS), chart("networks", READERS, "ab")]

    readers, networks = download(charts)

    for figure in (readers, networks):
        printed = "".join(text["words"] for text in figure["texts"])
        assert [name for name in (*READERS, "Chance", "Ceiling") if name not in printed] == []
        assert [(a, b) for a, b in combinations(figure["texts"], 2) if overlap(a, b)] == []
        for text in figure["texts"]:
            assert figure["page"]["left"] <= text["left"] < text["right"] <= figure["page"]["right"]
            assert figure["page"]["top"] <= text["top"] < text["bottom"] <= figure["page"]["bottom"]
    # A series fills its two bars and its entry in the legend.
    thrice = {fill for fill in readers["fills"] if readers["fills"].count(fill) == 3}
    assert len(thrice) == len(READERS)
