"""SONA and other links that carry an ID: the right person is credited, and listed once."""

import pytest
from django.utils.dateparse import parse_datetime

from similis_server.participation.models import Participant
from tests.recruiting.lab import API, people_of
from tests.server.visitors import Visitor, start

SONA = "https://school.sona-systems.com/webstudy_credit.aspx?experiment_id=12&credit_token=4e48f"
LAPTOP, PHONE = {"browser": "the-laptops-browser"}, {"browser": "the-phones-own-browser"}


@pytest.mark.parametrize(
    "ending",
    [
        *("&survey_code=XXXX", "&survey_code=", "", "&survey_code={ID}", "&survey_code=XXXX \n"),
        *("&survey_code=${e://Field/id}", "&survey_code=%SURVEY_CODE%"),
    ],
)
def test_sonas_address_credits_the_person_however_it_is_pasted(study, researcher, ending):
    assert researcher.patch(API, {"redirect_url": SONA + ending}).status_code == 200

    way_back = Visitor(study, participant="30417").complete().finish().data["exit"]

    assert way_back["url"] == f"{SONA}&survey_code=30417"


@pytest.mark.parametrize("mark", ["XXXX", "${e://Field/id}", "{participant}", "%7Bpid%7D", "[id]"])
def test_any_other_address_with_a_placeholder_is_refused(study, researcher, mark):
    response = researcher.patch(API, {"redirect_url": f"https://panel.example/done?who={mark}"})

    assert (response.status_code, "Write {id}" in response.data["detail"]) == (400, True)


def test_an_unfilled_placeholder_is_no_ones_id(study):
    marks = ["${e://Field/ResponseID}", "{{pid}}", "{id}", "[participant]", "%PID%", "<ID>", "XXXX"]
    marks += ["ID", "undefined", "$user", "p-${id}"]
    assert {start(study, participant=mark).data["code"] for mark in marks} == {"bad_link"}
    assert not Participant.objects.exists()

    ids = ["R_1gDx9", "{8f3c-41aa}", "xx7", "Ida", "100%", "a.b@example.org", "David[2]"]
    assert {start(study, participant=person).status_code for person in ids} == {201}


def test_the_researcher_is_told_when_links_lack_the_id_that_credit_needs(study, researcher):
    researcher.patch(API, {"redirect_url": SONA})
    Visitor(study, link={"id": "30417"}).complete()
    assert "participant=" in researcher.get(API).data["link_faults"][0]

    Visitor(study, participant="30418").complete()

    assert researcher.get(API).data["link_faults"] == []


def test_someone_who_changed_browser_is_listed_once_with_their_dates(study, researcher):
    Visitor(study, participant="17", **LAPTOP).work(count=1)
    finished = Visitor(study, participant="17", **PHONE).complete().session
    Visitor(study, participant="17", **LAPTOP)
    for browser in (LAPTOP, PHONE):
        Visitor(study, participant="18", **browser)

    done, busy = people_of(researcher)

    assert [(row["person"], row["status"]) for row in (done, busy)] == [
        *(("17", "finished"), ("18", "working"))
    ]
    assert (done["completion_code"], busy["finished_at"]) == (finished.completion_code, "")
    took = parse_datetime(done["finished_at"]) - parse_datetime(done["arrived_at"])
    assert 0 <= took.total_seconds() < 600


def test_another_browser_gets_the_way_back_but_never_the_code(study, researcher, client):
    def ended(person):
        return client.get("/s/flowers/", {"participant": person}).context["config"]["ended"]

    researcher.patch(API, {"redirect_url": SONA})
    Visitor(study, participant="17").complete()
    Visitor(study, participant="18").work(count=1)
    assert (ended("17")["exit"]["url"], ended("18")) == (f"{SONA}&survey_code=17", None)

    for address in ("https://panel.example/?who={id}&proof={code}", "https://panel.example/paid"):
        researcher.patch(API, {"redirect_url": address})
        assert ended("17") is None
