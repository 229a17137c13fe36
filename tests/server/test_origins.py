"""Other sites that may call the participants' API, and consent that they take."""

import pytest
from rest_framework.test import APIClient

from similis_server.core.refusals import Refusal
from similis_server.studies.changes import change_study
from tests.server.visitors import Visitor

LAB, OTHER = "https://lab.example.org", "http://localhost:8080"
START, TRIALS = "/api/v1/studies/flowers/sessions/", "/api/v1/session/trials/"


def allows(response):
    assert "Access-Control-Allow-Credentials" not in response.headers
    return response.headers.get("Access-Control-Allow-Origin")


def test_origins_are_spelt_as_browsers_send_them(study):
    typed = "HTTPS://Lab.example.org:443/run/index.html?x=1,  http://localhost:8080/"

    assert change_study(study.pk, {"allowed_origins": typed}).origins == [LAB, OTHER]
    for wrong in ("*", "https://*.example.org", "lab.example.org", "null", "https://a@b.org"):
        with pytest.raises(Refusal, match="no address of one site"):
            change_study(study.pk, {"allowed_origins": wrong})


def test_a_site_may_call_only_for_a_study_that_lists_it(make_study, researcher):
    visitor = Visitor(make_study(allowed_origins=LAB))
    make_study("second", allowed_origins=OTHER)
    stranger, asking = APIClient(), {"HTTP_ACCESS_CONTROL_REQUEST_METHOD": "GET"}

    for origin, expected in ((LAB, LAB), (OTHER, None), (f"{LAB}.example.com", None)):
        assert allows(stranger.options(START, HTTP_ORIGIN=origin, **asking)) == expected
        assert allows(stranger.post(START, {"consent": True}, HTTP_ORIGIN=origin)) == expected
        assert allows(visitor.client.get(TRIALS, HTTP_ORIGIN=origin)) == expected
    assert allows(stranger.options(TRIALS, HTTP_ORIGIN=LAB, **asking)) == LAB
    assert allows(stranger.get(TRIALS, HTTP_ORIGIN="https://example.com")) is None
    for path in ("", "review/", "judgments.csv"):
        assert allows(researcher.get(f"/api/v1/studies/flowers/{path}", HTTP_ORIGIN=LAB)) is None


def test_a_session_records_that_consent_was_taken_elsewhere(study):
    asked_here = Visitor(study).session.consent
    study = change_study(study.pk, {"consent_elsewhere": True})
    not_asked = Visitor(study).session.consent

    assert (asked_here.text, not_asked.version) == (study.consent_text, "elsewhere")
    assert "taken elsewhere" in not_asked.text
    assert not study.has_placeholder_consent
