"""Drives the participant's page as a person would, by what is on the screen."""

from itertools import pairwise

from playwright.sync_api import expect

from similis_server.participation.models import Answer

LAPTOP = {"viewport": {"width": 1366, "height": 680}}
PHONE = {"viewport": {"width": 375, "height": 620}, "has_touch": True, "is_mobile": True}
SMALL_PHONE = PHONE | {"viewport": {"width": 360, "height": 640}}
PHONE_SIDEWAYS = PHONE | {"viewport": {"width": 667, "height": 320}}


class Person:
    def __init__(self, page, frame=None):
        self.page = page
        self.view = frame or page

    def button(self, name):
        return self.view.get_by_role("button", name=name)

    def tile(self, index):
        return self.button(f"Image {index + 1}")

    def sees(self, heading):
        expect(self.view.get_by_role("heading", name=heading)).to_be_visible()

    def is_at(self, count):
        expect(self.view.locator("#count")).to_have_text(count)
        expect(self.tile(0)).to_be_visible()

    def begin(self, url="/s/flowers/", practice=(0, 1)):
        """Consent and practise, up to the first trial."""
        if url:
            self.page.goto(url)
        self.button("I agree").click()
        self.button("Try a practice question").click()
        self.answer(*practice)
        self.button("Start the study").click()

    def answer(self, *choices):
        for choice in choices:
            self.tile(choice).click()
        self.button("Next").click()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def double_tap(self, target, between):
        """Tap one spot twice, with the page's timers held so that a slow machine is as quick."""
        target.tap(trial=True)
        box = target.bounding_box()
        spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.page.clock.install(time=0)
        self.page.clock.pause_at(3600)
        self.page.touchscreen.tap(*spot)
        between()
        self.page.touchscreen.tap(*spot)
        self.page.clock.resume()

    def enlarge_text(self, percent):
        self.page.evaluate(f"document.documentElement.style.fontSize = '{percent}%'")

    def reads_in_order(self, selector):
        """Each of these parts is wholly on the screen, below the one before it."""
        parts = self.view.locator(selector).all()
        for part in parts:
            expect(part).to_be_in_viewport(ratio=0.99)
        for upper, lower in pairwise(part.bounding_box() for part in parts):
            assert upper["y"] + upper["height"] <= lower["y"] + 0.5

    def waits_until(self, condition):
        for _ in range(400):
            if condition():
                return
            self.page.wait_for_timeout(50)
        raise AssertionError("The condition never held.")

    def code(self):
        self.sees("Thank you")
        return self.view.locator("#completion-code").inner_text()


def stored(field):
    """One field of every stored answer, by session and position."""
    answers = Answer.objects.order_by("trial__session", "trial__position")
    return list(answers.values_list(field, flat=True))
