"""Whole sessions, and the ways in and out of one."""

from playwright.sync_api import expect

from similis_server.participation.models import Session, Trial
from similis_server.studies.models import Study
from tests.browser.person import LAPTOP, Person, stored


def test_a_full_session_by_mouse_survives_a_reload_and_a_network_drop(make_study, person):
    study = make_study()
    choices = [[position % 8, (position + 3) % 8] for position in range(50)]
    person.begin()
    # Clicking by place spares Playwright's two frames of waiting for each element to settle.
    targets = [*map(person.tile, range(8)), person.button("Next")]
    boxes = [target.bounding_box() for target in targets]
    for position, pair in enumerate(choices):
        if position == 10:
            person.page.reload()
        person.is_at(f"{position + 1} of 50")
        if position == 20:
            person.page.context.set_offline(True)
        if position == 21:
            expect(person.page.get_by_text("Reconnecting")).to_be_visible()
            assert len(stored("choices")) <= 20
            person.page.context.set_offline(False)
        for index in (*pair, 8):
            person.page.mouse.click(boxes[index]["x"] + 20, boxes[index]["y"] + 20)

    code = person.code()
    session = Session.objects.get()
    assert (session.state, session.completion_code) == ("finished", code)
    assert session.consent.text == study.consent_text
    assert stored("choices") == choices
    assert stored("viewport") == [LAPTOP["viewport"] | {"pixel_ratio": 1}] * 50
    assert {click["input"] for clicks in stored("clicks") for click in clicks} == {"mouse"}
    expect(person.page.get_by_text("Reconnecting")).to_be_hidden()


def test_a_session_by_keyboard_survives_a_reload_and_a_network_drop(short_study, person):
    short_study(session_trials=4)
    person.page.goto("/s/flowers/")
    for heading in ("Your consent", "How it works"):
        person.sees(heading)
        person.press("Tab", "Enter")
    person.is_at("Practice")
    person.press("1", "2", "Enter")
    person.sees("all there is to it")
    person.press("Tab", "Enter")

    person.is_at("1 of 4")
    person.press("ArrowLeft", "Space", "ArrowRight", "ArrowDown", "Enter", "Enter")
    person.is_at("2 of 4")
    person.page.reload()
    person.is_at("2 of 4")
    person.press("Enter", "5", "6", "Backspace", "1", "Enter")
    person.is_at("3 of 4")
    person.press("Tab", "Space", "Tab", "Space", *["Tab"] * 7, "Space")
    person.is_at("4 of 4")
    person.page.context.set_offline(True)
    person.press("8", "7", "Enter")
    person.sees("Saving your answers")
    assert Session.objects.get().state == "open"
    person.page.context.set_offline(False)

    assert person.code() == Session.objects.get().completion_code
    assert stored("choices") == [[3, 7], [4, 0], [0, 1], [7, 6]]
    assert {click["input"] for clicks in stored("clicks") for click in clicks} == {"keyboard"}


def test_a_session_longer_than_a_batch_shows_each_trial_once(short_study, person):
    short_study(session_trials=54, references=2, choose=1)
    person.begin(practice=[0])
    for position in range(54):
        person.is_at(f"{position + 1} of 54")
        person.press(str(position % 2 + 1), "Enter")
    person.code()
    assert stored("choices") == [[0], [1]] * 27


def test_the_code_is_shown_again_and_a_premium_participant_may_repeat(short_study, person):
    short_study(session_trials=2, catch_trials=1)

    def answer_session(attentively):
        person.is_at("1 of 2")
        for trial in Trial.objects.filter(answer=None).order_by("position"):
            mirror_first = sorted(range(8), key=lambda i: trial.references[i] != trial.query)
            person.answer(*(mirror_first[:2] if attentively else mirror_first[-2:]))
        return person.code()

    person.begin()
    first = answer_session(attentively=True)
    person.page.reload()
    assert person.code() == first
    person.button("Do another session").click()
    person.button("I agree").click()
    assert answer_session(attentively=False) != first
    expect(person.page.get_by_text(f"Your earlier codes: {first}")).to_be_visible()
    expect(person.button("Do another session")).to_be_hidden()


def test_people_who_share_a_computer_get_their_own_sessions(short_study, person):
    short_study()
    person.begin("/s/flowers/?participant=p1")
    person.answer(0, 1)
    person.begin("/s/flowers/?participant=p2")
    person.is_at("1 of 3")
    person.page.goto("/s/flowers/?participant=p1")
    person.is_at("2 of 3")
    sessions = Session.objects.order_by("pk").values_list("participant__external_id", "answered")
    assert list(sessions) == [("p1", 1), ("p2", 0)]


def test_a_parameter_that_names_no_one_makes_no_new_person(short_study, person):
    short_study()
    person.begin()
    person.answer(0, 1)
    person.page.goto("/s/flowers/?utm_source=newsletter")
    person.button("That was me").click()
    person.is_at("2 of 3")
    assert Session.objects.count() == 1


def test_someone_who_has_taken_part_is_told_so(short_study, person, new_page):
    short_study(session_trials=1)
    person.begin("/s/flowers/?participant=p1")
    person.answer(0, 1)
    person.code()
    Session.objects.update(grade=0.5)
    elsewhere = Person(new_page())
    elsewhere.page.goto("/s/flowers/?participant=p1")
    elsewhere.button("I agree").click()
    elsewhere.sees("You have already taken part")
    assert Session.objects.count() == 1


def test_declining_starts_nothing_and_researchers_text_stays_text(short_study, person):
    markup = "<b>bold</b></script><script>alert(1)</script>"
    short_study(title=markup, consent_text=f"{markup}\n\nSecond.", instructions=markup)
    person.page.goto("/s/flowers/")
    person.button("No, thanks").click()
    person.sees("You have chosen not to take part")
    assert not Session.objects.exists()
    assert person.page.title() == markup
    assert person.page.locator(".prose p").all_text_contents() == [markup, "Second.", markup]


def test_a_changed_consent_text_must_be_read_again(short_study, person):
    short_study()
    person.page.goto("/s/flowers/")
    Study.objects.update(consent_text="New terms.")
    person.button("I agree").click()
    person.button("Read the new form").click()
    expect(person.page.get_by_text("New terms.")).to_be_visible()
    person.begin(url=None)
    assert Session.objects.get().consent.text == "New terms."


def test_a_closed_study_turns_newcomers_away_and_lets_others_finish(short_study, person, new_page):
    short_study(session_trials=1)
    person.begin()
    Study.objects.update(state=Study.State.CLOSED)
    newcomer = Person(new_page())
    newcomer.page.goto("/s/flowers/")
    newcomer.sees("This study is not open")
    person.page.reload()
    person.answer(0, 1)
    assert person.code() == Session.objects.get().completion_code


def test_a_session_that_the_server_has_lost_can_be_started_again(short_study, person):
    short_study()
    person.begin()
    Session.objects.all().delete()
    person.answer(0, 1)
    person.button("Start again").click()
    person.button("I agree").click()
    person.is_at("1 of 3")
    assert Session.objects.get().answered == 0
