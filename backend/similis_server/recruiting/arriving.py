"""Read a recruiter's parameters, check them, and give the person their session."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from similis_server.core.refusals import Forbidden, Refusal
from similis_server.participation.models import Session
from similis_server.participation.sessions import Arrival, draft_session, start_session
from similis_server.recruiting import configuration
from similis_server.recruiting.models import FINISHED, Batch, Campaign, Service, Submission, Terms
from similis_server.recruiting.services.interface import Declined, ServiceError
from similis_server.recruiting.services.prolific import Prolific
from similis_server.studies import lifecycle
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
    if origin not in configuration.mturk_sites():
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


def admit_by_link(study: Study, arrival: Arrival, person: str) -> Session:
    draft = draft_session(study, arrival)
    with transaction.atomic():
        session = start_session(study, arrival, draft)
        if not session.simulated:
            row = Submission(study=study, service=Service.LINK, person=person, session=session)
            # A session that is resumed has its row already.
            Submission.objects.bulk_create([row], ignore_conflicts=True)
    return session


def admit(study: Study, arrival: Arrival, ticket: Ticket) -> Session:
    """The ticket's one session, finished or not, from whatever browser they come back in."""
    if session := session_of(study, ticket):
        return session
    batch, draft = _vouched_batch(study, ticket), draft_session(study, arrival)
    with transaction.atomic():
        study = lifecycle.locked(study.pk)
        submission, _ = study.submissions.get_or_create(
            service=ticket.service, person=ticket.person, external_id=ticket.external_id
        )
        if submission.withdrawn_at:
            raise Forbidden("You have withdrawn from this study.", "withdrawn")
        if submission.session is None:
            known = replace(
                arrival, source=ticket.service, external_id=ticket.person, resume_key=""
            )
            submission.session = _unpaid_work(study, ticket) or start_session(study, known, draft)
            submission.listing, submission.submit_to = ticket.listing, ticket.submit_to
            submission.batch = batch or submission.batch
            submission.save(update_fields=["session", "listing", "submit_to", "batch"])
        return submission.session


def session_of(study: Study, ticket: Ticket) -> Session | None:
    return Session.objects.filter(submission__in=ticket.submissions(study)).first()


def _unpaid_work(study: Study, ticket: Ticket) -> Session | None:
    """A session that they finished on a place that then lapsed. The new place pays for it."""
    lapsed = study.submissions.filter(
        FINISHED,
        service=ticket.service,
        person=ticket.person,
        status=Submission.Status.LAPSED,
        payments=None,
    )
    if session := Session.objects.filter(submission__in=lapsed).first():
        Submission.objects.filter(session=session).update(session=None)
    return session


def _vouched_batch(study: Study, ticket: Ticket) -> Batch | None:
    """The ticket's batch, or None if it was posted by hand. Foreign tickets are refused."""
    ours = Batch.objects.filter(campaign__study=study, campaign__service=ticket.service)
    batch = ours.exclude(external_id="").filter(external_id=ticket.listing).first()
    under_way = ours.filter(campaign__state__in=Campaign.UNDER_WAY)
    guide = batch or under_way.last()
    if guide is None:
        return None
    if ticket.service == Service.PROLIFIC:
        try:
            batch = _ask_prolific(ticket, guide.campaign, ours)
        except Declined:
            batch = None
        except ServiceError:
            # Pay follows Prolific's own list, so its being down is no reason to turn anyone away.
            pass
    elif batch is None and under_way.filter(external_id="").exclude(tried_at=None).exists():
        # MTurk may be showing a HIT whose ID has yet to reach us.
        return None
    if batch is None:
        raise Forbidden(f"{ticket.service.label} has no such place in this study.", "unverified")
    return batch


def _ask_prolific(ticket: Ticket, campaign: Campaign, ours: QuerySet[Batch]) -> Batch | None:
    report, listings = Prolific(campaign).look_up(ticket.external_id)
    if report.person != ticket.person or ticket.listing not in listings:
        return None
    if report.status in (Submission.Status.LAPSED, Submission.Status.REJECTED):
        raise Forbidden("Your place on Prolific has ended, so work would go unpaid.", "lapsed")
    return ours.filter(external_id__in=listings).first()
