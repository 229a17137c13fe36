# ruff: noqa: F811

import pytest
from playwright.sync_api import expect

from similis_server.kinds.plates.models import DrawnPlate
from similis_server.participation.models import Trial
from tests.browser.conftest import browser, new_page, page, person  # noqa: F401
from tests.browser.person import LAPTOP, PHONE, PHONE_SIDEWAYS, SMALL_PHONE, Person, stored

pytestmark = pytest.mark.django_db(transaction=True)


def begin(person):
    person.page.goto("/s/dots/")
    person.button("I agree").click()
    person.button("Try a practice question").click()
    person.button("see it").click()
    person.button("Start the study").click()


def is_at(page, count):
    expect(page.locator("#count")).to_have_text(count)
    expect(page.get_by_role("textbox")).to_be_visible()


def test_a_session_by_keyboard(make_plates, person):
    make_plates({"task": "alphanumeric"}, session_trials=3, catch_trials=0)
    begin(person)
    is_at(person.page, "1 of 3")
    person.press("a", "Enter")
    expect(person.button("Next")).to_be_disabled()
    person.press("Space", "B", "c", "Enter")
    is_at(person.page, "2 of 3")
    person.button("see it").dblclick()
    is_at(person.page, "3 of 3")
    person.page.get_by_role("textbox").fill("\uff17x")
    person.button("Next").click()
    assert len(person.code()) == 10
    assert stored("response") == ["aB", "", "7x"]


def test_an_adaptive_session_gets_fainter_as_it_is_read(make_plates, person):
    make_plates({"adaptive": True, "count": 18}, session_trials=3, catch_trials=0)
    begin(person)
    for position in range(3):
        is_at(person.page, f"{position + 1} of 3")
        person.press(
            *DrawnPlate.objects.get(pk=Trial.objects.get(position=position).item).text, "Enter"
        )
    person.code()
    contrasts = [DrawnPlate.objects.get(pk=item).contrast for item in stored("trial__item")]
    assert contrasts == sorted(contrasts, reverse=True)


@pytest.mark.parametrize("device", [LAPTOP, PHONE, PHONE_SIDEWAYS])
def test_the_trial_fits_the_screen_and_nothing_corrects_the_typing(make_plates, new_page, device):
    make_plates({"count": 2})
    view = new_page(**device)
    begin(Person(view))
    is_at(view, "1 of 8")
    for part in view.locator(".plate :is(label, img, input, button)").all():
        expect(part).to_be_in_viewport(ratio=0.99)
    assert view.locator(".plate img").bounding_box()["width"] > 220
    box = view.get_by_role("textbox")
    settings = ("autocapitalize", "autocorrect", "autocomplete", "spellcheck")
    assert [box.get_attribute(name) for name in settings] == ["none", "off", "off", "false"]


def test_a_double_tap_answers_one_plate_and_large_text_overprints_nothing(make_plates, new_page):
    make_plates({"count": 2}, session_trials=2, catch_trials=0)
    person = Person(new_page(**SMALL_PHONE))
    begin(person)
    is_at(person.page, "1 of 2")
    person.double_tap(person.button("see it"), lambda: is_at(person.page, "2 of 2"))

    for percent in (130, 200):
        person.enlarge_text(percent)
        person.reads_in_order(".bar, .plate-prompt, .plate img, .plate-answer")
    person.page.get_by_role("textbox").fill("42")
    person.button("Next").tap()
    person.code()
    assert stored("response") == ["", "42"]


def test_screening_plates_lead_into_the_ranking(screened_study, person):
    person.begin()
    for number in range(1, 5):
        is_at(person.page, f"{number} of 9")
        person.press("a", "b", "Enter")
    person.is_at("5 of 9")
    person.answer(0, 1)
    person.waits_until(lambda: len(stored("response")) == 5)
    assert stored("response") == ["ab"] * 4 + [None]
