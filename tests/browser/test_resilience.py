"""Closed tabs, second tabs, frames and bad connections."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from similis_server.participation.models import Session
from tests.browser.person import Person, stored

ANSWERS, IMAGES = "**/session/answers/**", "**/i/**"
REFUSE_STORAGE = """Object.defineProperty(window, "localStorage", {
  get() { throw new DOMException("Denied", "SecurityError"); },
});"""


def test_answers_left_in_a_closed_tab_are_sent_on_the_next_visit(short_study, person):
    short_study()
    person.begin()
    context = person.page.context
    context.route(ANSWERS, lambda route: route.abort())
    person.answer(2, 3)
    person.answer(4, 5)
    person.page.close()
    assert stored("choices") == []

    context.unroute(ANSWERS)
    person = Person(context.new_page())
    person.page.goto("/s/flowers/")
    person.button("That was me").click()
    person.is_at("3 of 3")
    assert stored("choices") == [[2, 3], [4, 5]]


def test_waiting_answers_outlive_a_move_to_a_server_with_another_key(short_study, person, settings):
    short_study()
    person.begin()
    person.page.route(ANSWERS, lambda route: route.abort())
    person.answer(2, 3)

    settings.SECRET_KEY = "the key of a restored deployment"
    person.page.unroute(ANSWERS)
    person.button("Start again").click()
    person.button("I agree").click()

    person.is_at("2 of 3")
    assert stored("choices") == [[2, 3]]


def test_lost_replies_and_proxy_pages_are_retried_without_doubling(short_study, person):
    def lose_reply(route):
        route.fetch()
        route.abort()

    short_study(session_trials=1)
    person.page.route("**/sessions/", lose_reply, times=1)
    person.page.route(ANSWERS, lose_reply, times=1)
    person.page.route(ANSWERS, lambda route: route.fulfill(body="Log in to the Wi-Fi"), times=1)
    person.page.route("**/finish/", lambda route: route.fulfill(status=502, json={}), times=1)
    person.begin()
    person.answer(6, 1)
    assert person.code() == Session.objects.get().completion_code
    assert stored("choices") == [[6, 1]]


def test_a_request_that_hangs_is_replaced(short_study, person):
    short_study(session_trials=1)
    held = []
    person.page.clock.install()
    person.page.route(ANSWERS, lambda route: held.append(route), times=1)
    person.begin()
    person.answer(6, 1)
    person.waits_until(lambda: held)
    person.page.clock.fast_forward(10_000)
    person.code()
    assert stored("choices") == [[6, 1]]


def test_a_refused_answer_is_explained_and_its_trial_asked_again(short_study, person):
    short_study()
    refusal = {"detail": "Not that one.", "code": "invalid"}
    person.page.route(ANSWERS, lambda route: route.fulfill(status=400, json=refusal), times=1)
    person.begin()
    person.answer(0, 1)
    expect(person.page.get_by_text("Not that one.")).to_be_visible()
    person.button("Try again").click()
    person.is_at("1 of 3")


def test_a_tab_that_was_overtaken_catches_up_and_overwrites_nothing(short_study, person):
    short_study(session_trials=5)
    person.begin()
    other = Person(person.page.context.new_page())
    other.page.goto("/s/flowers/")
    other.button("That was me").click()
    for position in range(4):
        with other.page.expect_response(f"**/answers/{position}/"):
            other.answer(0, 1)

    with person.page.expect_response(ANSWERS):
        person.answer(2, 3)
    person.answer(2, 3)
    person.is_at("5 of 5")
    person.answer(4, 5)
    person.code()
    assert stored("choices") == [[0, 1]] * 4 + [[4, 5]]


@pytest.mark.parametrize("fault", ["slow", "missing", "corrupt"])
def test_a_trial_and_its_clock_wait_for_the_last_image(short_study, person, fault):
    short_study(session_trials=1)
    person.begin()
    person.is_at("1 of 1")
    held = []
    person.page.route(IMAGES, lambda route: held.append(route), times=1)
    if fault != "slow":
        status = 404 if fault == "missing" else 200
        person.page.route(IMAGES, lambda route: route.fulfill(status=status, body="?"), times=9)
    person.page.reload()
    person.waits_until(lambda: held)
    person.page.wait_for_timeout(500)
    person.sees("Loading the images")
    expect(person.tile(0)).to_be_hidden()

    released = person.page.evaluate("performance.now()")
    held[0].continue_()
    person.answer(0, 1)
    answered = person.page.evaluate("performance.now()")
    person.code()
    assert 0 < stored("rt_ms")[0] <= answered - released


def test_only_a_few_trials_are_prefetched_and_they_need_no_network(short_study, person):
    short_study(session_trials=20)
    fetched = []
    person.page.on("requestfinished", lambda request: fetched.append(request.url))
    person.begin()
    practice_and_six_trials = 9 * 7
    person.waits_until(lambda: sum("/i/" in url for url in fetched) >= practice_and_six_trials)
    # Going offline would not do: the browser's cache soon holds all twenty flowers.
    person.page.route(IMAGES, lambda route: route.abort())
    for position in range(6):
        person.is_at(f"{position + 1} of 20")
        person.press("1", "2", "Enter")
    person.sees("Loading the images")
    person.page.unroute(IMAGES)
    person.is_at("7 of 20")


@pytest.fixture
def other_site(live_server):
    """The address of a page that frames the study. 127.0.0.1 and localhost are different sites."""

    class Framer(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            frame = f'<iframe src="{live_server.url}/s/flowers/" width="900" height="600"></iframe>'
            self.wfile.write(frame.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Framer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_session_runs_and_resumes_in_another_sites_frame_without_storage(
    short_study, page, other_site
):
    short_study(session_trials=2)
    page.add_init_script(REFUSE_STORAGE)
    person = Person(page, page.frame_locator("iframe"))
    person.begin(other_site)
    person.answer(0, 1)
    with page.expect_event("framenavigated", lambda frame: frame != page.main_frame):
        page.frames[1].evaluate("setTimeout(() => location.reload())")
    person.is_at("2 of 2")
    person.answer(2, 3)
    assert person.code() == Session.objects.get().completion_code
    assert stored("choices") == [[0, 1], [2, 3]]
    assert page.context.cookies() == []
