"""What a recruiter's link says on the way in, and the way back once every answer is stored."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict
from urllib.parse import quote, urlencode

from django.db.models import QuerySet

from similis_server.core.refusals import Refusal
from similis_server.participation.models import Session
from similis_server.recruiting.budget import terms_of
from similis_server.recruiting.models import Service, Submission, Terms
from similis_server.recruiting.services import mturk_sites
from similis_server.recruiting.services.prolific import COMPLETION_URL
from similis_server.studies.models import Study

MTURK_PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
PARAMETERS = {
    Service.MTURK: ("workerId", "assignmentId", "hitId"),
    Service.PROLIFIC: ("PROLIFIC_PID", "SESSION_ID", "STUDY_ID"),
}
"""The names of the person, their place and its listing."""

# IDs go into the paths of API calls, and an unfilled placeholder would make everyone one person.
_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_PLACEHOLDER = re.compile(r"%SURVEY_CODE%|\{\{.*\}\}")


@dataclass(frozen=True)
class Ticket:
    """A place at MTurk or Prolific, as a link claims it."""

    service: Service
    person: str
    external_id: str
    listing: str
    submit_to: str

    def submissions(self, study: Study) -> QuerySet[Submission]:
        return study.submissions.filter(
            service=self.service, person=self.person, external_id=self.external_id
        )


def submit_origin(given: Mapping[str, Any]) -> str:
    """Where a finished HIT is to be posted, or "" if the link does not say."""
    if "turkSubmitTo" not in given:
        return ""
    origin = str(given["turkSubmitTo"]).removesuffix("/")
    if origin not in mturk_sites():
        raise Refusal("turkSubmitTo is not an address of Mechanical Turk's.", "bad_link")
    return origin


def read_ticket(given: Mapping[str, Any]) -> Ticket | None:
    """The ticket in a link's parameters, or None for a plain link."""
    submit_to = submit_origin(given)
    if given.get("assignmentId") == MTURK_PREVIEW:
        raise Refusal("This is a preview. Accept the HIT to take part.", "preview")
    # CloudResearch Connect sends an assignmentId too, so that alone does not mean MTurk.
    if submit_to or ("workerId" in given and "assignmentId" in given):
        service = Service.MTURK
    elif "PROLIFIC_PID" in given:
        service = Service.PROLIFIC
    else:
        return None
    person, external_id, listing = (given.get(name, "") for name in PARAMETERS[service])
    if service == Service.PROLIFIC:
        # A link that was written by hand may name only the person, who then has one place.
        external_id = external_id or person
    for name, value in zip(PARAMETERS[service], (person, external_id, listing or "-"), strict=True):
        if not (isinstance(value, str) and _ID.fullmatch(value)):
            raise Refusal(
                f"This link's {name} is missing or not valid. Open it from {service.label}.",
                "bad_link",
            )
    return Ticket(service, person, external_id, listing or "", submit_to)


def link_id(terms: Terms, given: Mapping[str, Any]) -> str:
    """The person's ID in a plain link, or "". `participantId` is CloudResearch Connect's."""
    names = filter(None, [terms.id_parameter, "participant", "participantId", "workerId"])
    found = next((given[name] for name in names if given.get(name) not in (None, "")), "")
    if type(found) not in (str, int) or not str(found).isprintable() or len(str(found)) > 200:
        raise Refusal("The ID in this link must be text of at most 200 characters.", "bad_link")
    if _PLACEHOLDER.fullmatch(person := str(found).strip()):
        raise Refusal(f"This link has {person} in place of your ID.", "bad_link")
    return person


class Exit(TypedDict):
    label: str
    url: str
    form: dict[str, str] | None
    """Fields to post. None: a link to follow."""


def exit_of(session: Session) -> Exit | None:
    """None means that the completion code is all that the person needs."""
    submission = Submission.objects.filter(session=session).first()
    if submission is None:
        return None
    code = session.completion_code
    if submission.service == Service.MTURK:
        url = f"{submission.submit_to}/mturk/externalSubmit"
        form = {"assignmentId": submission.external_id, "completion_code": code}
        return Exit(label="Submit the HIT", url=url, form=form) if submission.submit_to else None

    terms = terms_of(submission.study)
    if submission.service == Service.PROLIFIC:
        shared = submission.batch.campaign.code if submission.batch else terms.prolific_code
        url = f"{COMPLETION_URL}?{urlencode({'cc': shared or code})}"
        return Exit(label="Return to Prolific", url=url, form=None)

    if not terms.redirect_url or ("{id}" in terms.redirect_url and not submission.person):
        return None
    url = terms.redirect_url.replace("{code}", code).replace("{id}", quote(submission.person, ""))
    return Exit(label="Continue", url=url, form=None)
