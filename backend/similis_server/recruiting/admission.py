"""Check a link's claim to a place, and give the person their session."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from similis_server.core.refusals import Forbidden
from similis_server.participation.models import Session
from similis_server.participation.sessions import Arrival, draft_session, start_session
from similis_server.recruiting.budget import terms_of
from similis_server.recruiting.links import Ticket, link_id, read_ticket
from similis_server.recruiting.models import FINISHED, Batch, Campaign, Service, Submission
from similis_server.recruiting.services.interface import Declined, ServiceError
from similis_server.recruiting.services.prolific import Prolific
from similis_server.studies import lifecycle
from similis_server.studies.models import Study


def visitor(study: Study, given: Mapping[str, Any]) -> dict[str, Any]:
    """What the participant's page is told about whoever opens a link with these parameters."""
    ticket = read_ticket(given)
    if ticket is None:
        return {"identity": link_id(terms_of(study), given)}
    return {
        "identity": f"{ticket.service}/{ticket.person}/{ticket.external_id}",
        "recruiter": ticket.service.label,
        # A recruiter's frame may keep nothing in the browser, so the server says who has begun.
        "resume": session_of(study, ticket) is not None,
    }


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
