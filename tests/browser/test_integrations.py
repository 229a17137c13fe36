"""A session inside a page on another origin: 127.0.0.1, while the server is localhost."""

import shutil
import subprocess
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from similis_server.participation.models import Session
from similis_server.studies.changes import change_study
from tests.browser.person import Person, stored

JSPSYCH = "jspsych@8.3.0"
EXPERIMENT = """<!doctype html><body><script src="jspsych.js"></script>
<script src="SERVER/static/similis/integrations/jspsych.js"></script>
<script>
  class Note {
    static info = { name: "note", version: "1", data: {}, parameters: {} };
    trial(display) {
      display.innerHTML = "<button>Own trial</button>";
      display.firstChild.onclick = () => jsPsych.finishTrial({});
    }
  }
  const jsPsych = initJsPsych({ on_finish: (data) => (window.results = data.values()) });
  const block = { type: jsPsychSimilis, url: "SERVER/s/flowers/", participant: "R 17" };
  jsPsych.run([{ type: Note }, block, { type: Note }]);
</script>"""
FRAMER = """<!doctype html><script>
  window.heard = [];
  addEventListener("message", (event) => heard.push(event.data));
</script><iframe src="SERVER/s/flowers/" width="900" height="600"></iframe>"""
CLIENT = """async (server) => {
  const headers = { "Content-Type": "application/json" };
  const call = async (method, path, fields) => {
    const body = JSON.stringify(fields);
    return (await fetch(`${server}/api/v1/${path}`, { method, headers, body })).json();
  };
  const { token } = await call("POST", "studies/flowers/sessions/", { consent: true });
  headers.Authorization = `Bearer ${token}`;
  const [trial] = (await call("GET", "session/trials/")).trials;
  await Object.assign(new Image(), { src: server + trial.query }).decode();
  await call("PUT", "session/answers/0/", { choices: [3, 1], rt_ms: 5 });
  return (await call("POST", "session/finish/")).completion_code;
}"""


@pytest.fixture
def site(tmp_path, live_server):
    """The origin of a server of `tmp_path`."""
    for name, html in (("experiment", EXPERIMENT), ("framer", FRAMER), ("blank", "<p>")):
        (tmp_path / f"{name}.html").write_text(html.replace("SERVER", live_server.url))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.skipif(not shutil.which("npm"), reason="jsPsych comes from npm.")
def test_jspsych_runs_a_session_between_its_own_trials(short_study, page, site, tmp_path):
    pack = ["npm", "pack", JSPSYCH, "--prefer-offline", "--silent"]
    subprocess.run(pack, cwd=tmp_path, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as package:
        script = package.extractfile("package/dist/index.browser.js").read()
    (tmp_path / "jspsych.js").write_bytes(script)
    short_study(session_trials=1, allowed_origins=site, consent_elsewhere=True)
    outside, person = Person(page), Person(page, page.frame_locator("iframe"))

    page.goto(f"{site}/experiment.html")
    outside.button("Own trial").click()
    person.button("Try a practice question").click()
    person.answer(0, 1)
    person.button("Start the study").click()
    person.is_at("1 of 1")
    expect(outside.button("Continue")).to_be_hidden()
    person.press("5", "3", "Enter")
    code = person.code()
    expect(person.button("Do another session")).to_be_hidden()
    outside.button("Continue").click()
    outside.button("Own trial").click()

    results = page.wait_for_function("window.results").json_value()
    session = Session.objects.get()
    assert [trial["trial_type"] for trial in results] == ["note", "similis", "note"]
    assert (results[1]["outcome"], results[1]["completion_code"]) == ("finished", code)
    assert (session.completion_code, session.participant.external_id) == (code, "R 17")
    assert (session.consent.version, stored("choices")) == ("elsewhere", [[4, 2]])


def test_only_an_allowed_parent_hears_how_a_visit_ended(short_study, page, new_page, site):
    study = short_study(session_trials=1, allowed_origins="https://lab.example.org")
    person = Person(page, page.frame_locator("iframe"))
    person.begin(f"{site}/framer.html")
    person.answer(0, 1)
    person.code()
    # Messages keep their order, so any from the last page has come before this one.
    page.frames[1].evaluate("parent.postMessage('last', '*')")
    assert page.wait_for_function("heard.length && heard").json_value() == ["last"]

    change_study(study.pk, {"allowed_origins": f"https://lab.example.org {site}"})
    other = new_page()
    other.goto(f"{site}/framer.html")
    Person(other, other.frame_locator("iframe")).button("No, thanks").click()
    change_study(study.pk, {}, "closed")
    other.frames[1].evaluate("setTimeout(() => location.reload())")

    ended = {"type": "similis:ended", "study": "flowers", "completion_code": None}
    assert other.wait_for_function("heard.length > 1 && heard").json_value() == [
        ended | {"outcome": "declined"},
        ended | {"outcome": "turned_away"},
    ]


def test_a_page_at_an_allowed_origin_can_be_its_own_client(short_study, page, site, live_server):
    short_study(session_trials=1, allowed_origins=site)
    page.goto(f"{site}/blank.html")

    code = page.evaluate(CLIENT, live_server.url)

    assert (code, stored("choices")) == (Session.objects.get().completion_code, [[3, 1]])
