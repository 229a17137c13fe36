"""What a ranking trial shows and records."""

import pytest
from playwright.sync_api import expect

from similis_server.participation.models import Session
from similis_server.participation.trials import unanswered_trials
from tests.browser.person import LAPTOP, PHONE, PHONE_SIDEWAYS, Person, stored

SHOWS = """async (shown, url) => {
  const pixels = (image) => {
    const canvas = document.createElement("canvas");
    canvas.getContext("2d").drawImage(image, 0, 0);
    return canvas.toDataURL();
  };
  const expected = Object.assign(new Image(), { src: url });
  await expected.decode();
  return pixels(shown) === pixels(expected);
}"""
SCROLLS = """() => {
  const { scrollWidth, scrollHeight } = document.documentElement;
  return scrollWidth > innerWidth || scrollHeight > innerHeight;
}"""


def test_choices_can_be_undone_or_replaced_and_every_click_is_recorded(short_study, person):
    short_study(session_trials=1)
    person.begin()
    for index in (2, 5, 2):
        person.tile(index).click()
    expect(person.tile(5)).to_have_accessible_name("Image 6, ranked 1st")
    expect(person.tile(5).get_by_text("1st")).to_be_visible()
    expect(person.button("Next")).to_be_disabled()
    person.answer(0, 7)
    person.code()

    (clicks,) = stored("clicks")
    assert stored("choices") == [[5, 7]]
    assert [(click["action"], click["reference"]) for click in clicks] == [
        ("select", 2),
        ("select", 5),
        ("deselect", 2),
        ("select", 0),
        ("deselect", 0),
        ("select", 7),
    ]
    times = [click["t_ms"] for click in clicks] + stored("rt_ms")
    assert times == sorted(times)


@pytest.mark.parametrize(
    ("cells", "choose"),
    [
        ([3, 5], 1),
        ([1, 3, 5], 2),
        ([1, 3, 5, 7], 1),
        ([0, 1, 2, 3, 5], 4),
        ([0, 2, 3, 5, 6, 8], 2),
        ([0, 1, 2, 3, 5, 6, 8], 3),
        ([0, 1, 2, 3, 5, 6, 7, 8], 2),
    ],
)
def test_each_reference_appears_in_its_documented_cell(short_study, person, cells, choose):
    short_study(session_trials=1, references=len(cells), choose=choose)
    person.begin(practice=range(choose))
    person.is_at("1 of 1")
    (trial,) = unanswered_trials(Session.objects.get())
    query = person.page.get_by_alt_text("The centre image")
    assert query.evaluate(SHOWS, trial["query"])
    centre = query.bounding_box()
    for index, url in enumerate(trial["references"]):
        image = person.tile(index).locator("img")
        box = image.bounding_box()
        row, column = (1 + round((box[axis] - centre[axis]) / box["width"]) for axis in "yx")
        assert 3 * row + column == cells[index]
        assert image.evaluate(SHOWS, url)

    choices = list(range(choose, 0, -1))
    person.answer(*choices)
    person.code()
    assert stored("choices") == [choices]


@pytest.mark.parametrize("device", [PHONE, PHONE_SIDEWAYS], ids=["upright", "sideways"])
def test_a_phone_answers_by_touch(short_study, new_page, device):
    short_study(session_trials=1)
    person = Person(new_page(**device))
    person.begin()
    for target in (person.tile(7), person.tile(0), person.button("Next")):
        target.tap()
    person.code()
    assert stored("choices") == [[7, 0]]
    assert [click["input"] for click in stored("clicks")[0]] == ["touch", "touch"]
    assert stored("viewport") == [device["viewport"] | {"pixel_ratio": 1}]


@pytest.mark.parametrize("references", [2, 5, 8])
def test_a_trial_fits_any_screen_without_scrolling(short_study, person, references):
    short_study(references=references, choose=1, title="A long title " * 12)
    person.begin(practice=[0])
    person.is_at("1 of 3")
    sizes = [device["viewport"] for device in (LAPTOP, PHONE, PHONE_SIDEWAYS)]
    for size in [*sizes, {"width": 320, "height": 480}, {"width": 820, "height": 1100}]:
        person.page.set_viewport_size(size)
        assert not person.page.evaluate(SCROLLS)
        for part in (person.tile(0), person.tile(references - 1), person.button("Next")):
            expect(part).to_be_in_viewport(ratio=1)
            assert part.bounding_box()["height"] >= 44
