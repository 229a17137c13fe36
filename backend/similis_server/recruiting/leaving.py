"""The way back to the recruiter, which is given out only once every answer is stored."""

from typing import TypedDict
from urllib.parse import quote, urlencode

from similis_server.participation.models import Session
from similis_server.recruiting.budget import terms_of
from similis_server.recruiting.models import Service, Submission
from similis_server.recruiting.services.prolific import COMPLETION_URL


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
