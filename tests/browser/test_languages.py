"""The page in another language and direction."""

from playwright.sync_api import expect

from similis_server.participation.models import Session
from similis_server.participation.trials import unanswered_trials
from similis_server.studies.wording import translated
from tests.browser.person import SMALL_PHONE, Person, stored
from tests.browser.test_ranking import SHOWS


def test_an_arabic_session_on_a_phone_records_the_true_screen_order(short_study, new_page):
    question = "أي صورتين أقرب في اللون؟"
    short_study(session_trials=1, language="ar", question=question, replacements="Next = تابع")
    person = Person(new_page(**SMALL_PHONE))
    page, tiles = person.page, person.page.locator("button.tile")

    def answer():
        for target in (tiles.nth(0), tiles.nth(4), person.button("تابع")):
            target.tap()

    page.goto("/s/flowers/")
    assert page.evaluate("getComputedStyle(document.body).direction") == "rtl"
    person.button(translated("I agree to take part", "ar")).tap()
    expect(page.locator("#task")).to_contain_text(question)
    assert not any("a" <= letter <= "z" for letter in page.locator("main").inner_text())
    person.button(translated("Try a practice question", "ar")).tap()
    answer()
    person.button(translated("Start the study", "ar")).tap()

    person.sees(question)
    (trial,) = unanswered_trials(Session.objects.get())
    places = [(box["y"], box["x"]) for box in (tile.bounding_box() for tile in tiles.all())]
    assert places == sorted(places)
    for tile, url in zip(tiles.all(), trial["references"], strict=True):
        assert tile.locator("img").evaluate(SHOWS, url)
    answer()

    person.sees(translated("Thank you!", "ar"))
    assert stored("choices") == [[0, 4]]
    assert Session.objects.values_list("language", "question").get() == ("ar", question)
