"""The optional settings with which people are compared, from the dashboard to a phone."""

from playwright.sync_api import expect

from similis_server.participation.models import Session
from tests.browser.person import SMALL_PHONE, Person
from tests.browser.test_workbench import assert_accessible, sign_in


def open_people_page(page):
    page.goto("/studies/flowers/settings/")
    sign_in(page)
    page.get_by_role("link", name="Compare people").click()


def save(page, what):
    with page.expect_navigation():
        page.get_by_role("button", name=f"Save {what}").click()


def test_a_condition_made_in_the_dashboard_words_the_page(short_study, page, new_page):
    short_study(session_trials=1, instructions="For everyone.")
    open_people_page(page)
    for name in ("plain", "mistake", "colour"):
        page.get_by_role("button", name="Add a condition").click()
        page.keyboard.type(name)
    page.get_by_role("button", name="Remove").nth(1).click()
    page.get_by_label("Its own question").last.fill("Nearest in colour?")
    page.get_by_label("Its own instructions").last.fill("Mind the **hue** <i>only</i>.")
    save(page, "conditions")
    expect(page.locator("tbody td:first-child")).to_have_text(["plain", "colour"])
    assert_accessible(page)

    person = Person(new_page(**SMALL_PHONE))
    person.page.goto(page.locator("td code").last.inner_text() + "&utm_source=mail&fbclid=1")
    person.button("I agree").tap()
    expect(person.page.locator("#own-instructions .prose")).to_have_text(
        "Mind the hue <i>only</i>."
    )
    person.button("Try a practice question").tap()
    person.sees("Nearest in colour?")

    assert Session.objects.values_list("condition", "question").get() == (
        "colour",
        "Nearest in colour?",
    )
