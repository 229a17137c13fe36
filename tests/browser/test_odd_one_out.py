"""What an odd-one-out trial shows and records."""

import pytest
from playwright.sync_api import expect

from similis_server.participation.models import Session
from similis_server.participation.trials import unanswered_trials
from tests.browser.person import PHONE, PHONE_SIDEWAYS, Person, stored
from tests.browser.test_ranking import SCROLLS, SHOWS


def test_the_odd_one_is_chosen_by_mouse_or_keyboard(short_study, person):
    short_study(task="odd-one-out")
    person.begin(practice=[0])
    person.is_at("1 of 3")
    person.sees("Which image is the odd one out?")
    items = unanswered_trials(Session.objects.get())[0]["items"]
    boxes = [person.tile(place).bounding_box() for place in range(3)]
    assert [box["x"] for box in boxes] == sorted(box["x"] for box in boxes)
    assert len({(box["y"], round(box["width"])) for box in boxes}) == 1
    assert all(person.tile(n).locator("img").evaluate(SHOWS, url) for n, url in enumerate(items))

    expect(person.button("Next")).to_be_disabled()
    person.tile(0).click()
    expect(person.tile(0)).to_have_accessible_name("Image 1, the odd one")
    person.answer(2)
    person.is_at("2 of 3")
    person.press("2", "Enter")
    person.is_at("3 of 3")
    person.press("ArrowRight", "ArrowLeft", "ArrowLeft", "ArrowLeft", "Space", "Enter")
    person.code()

    assert stored("choices") == [[2], [1], [0]]
    assert [clicks[-1]["input"] for clicks in stored("clicks")] == ["mouse", "keyboard", "keyboard"]


@pytest.mark.parametrize("device", [PHONE, PHONE_SIDEWAYS], ids=["upright", "sideways"])
def test_a_phone_answers_by_touch_without_scrolling(short_study, new_page, device):
    short_study(task="odd-one-out", session_trials=1)
    person = Person(new_page(**device))
    person.begin(practice=[0])
    person.is_at("1 of 1")
    assert not person.page.evaluate(SCROLLS)
    for target in (person.tile(1), person.button("Next")):
        target.tap()
    person.code()
    assert (stored("choices"), stored("clicks")[0][0]["input"]) == ([[1]], "touch")
