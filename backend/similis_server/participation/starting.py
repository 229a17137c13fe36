"""Let a person in: find out who they are, and start or resume their session."""

import hashlib
from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.utils.crypto import salted_hmac

from similis_server.participation import ending, pool
from similis_server.participation.composing import compose
from similis_server.participation.models import Participant, Session, Trial
from similis_server.refusals import Conflict, Forbidden
from similis_server.studies import lifecycle
from similis_server.studies.models import Consent, Study, random_key


@dataclass(frozen=True)
class Arrival:
    """Someone who has consented and asks for a session."""

    source: str
    external_id: str
    resume_key: str = ""
    """A secret that only they hold. Whoever brings it again gets the same unfinished session."""
    consent_version: str = ""
    simulated: bool = False
    address: str = ""


def identify(participant: str, browser: str) -> tuple[str, str]:
    """Source and ID of a person: the ID in their link, else their browser, else a stranger."""
    if participant:
        return "link", participant
    return "browser", _digest(browser) or random_key()


def accepting(study: Study) -> bool:
    """Whether a new session may start. Sessions under way hold their place under the cap."""
    if study.state != Study.State.OPEN:
        return False
    placed = study.sessions.exclude(state=Session.State.ABANDONED)
    return study.max_sessions is None or placed.count() < study.max_sessions


def may_start(participant: Participant, study: Study) -> bool:
    """Only those whose every finished session was premium may do another."""
    finished = participant.sessions.filter(state=Session.State.FINISHED)
    return not finished.filter(grade__lte=study.premium_grade).exists()


@transaction.atomic
def start_session(study: Study, arrival: Arrival) -> Session:
    """Resume the arrival's unfinished session, or start one and fix its trials."""
    if study.max_sessions is not None:
        study = lifecycle.locked(study.pk)
    participant, _ = Participant.objects.select_for_update().get_or_create(
        study=study, source=arrival.source, external_id=arrival.external_id
    )
    digest = _digest(arrival.resume_key)
    unfinished = list(participant.sessions.exclude(state=Session.State.FINISHED))
    for session in unfinished:
        if digest and session.resume_digest == digest:
            return session

    # An ID alone may be guessed, so it never opens a session that another browser began.
    for session in unfinished:
        ending.end_unfinished(session.pk)
    _check_entry(study, participant, arrival)

    consent, _ = Consent.objects.get_or_create(
        study=study, version=study.consent_version, defaults={"text": study.consent_text}
    )
    address = salted_hmac("similis.address", arrival.address).hexdigest()
    trials = compose(study, np.random.default_rng(), pooled=pool.can_spare(study, address))
    session = Session.objects.create(
        study=study,
        participant=participant,
        consent=consent,
        resume_digest=digest,
        address_digest=address,
        simulated=arrival.simulated,
        total=len(trials),
    )
    for trial in trials:
        trial.session = session
    Trial.objects.bulk_create(trials)
    return session


def _check_entry(study: Study, participant: Participant, arrival: Arrival) -> None:
    if not accepting(study):
        raise Forbidden("This study is not taking new participants.", "not_accepting")
    if not may_start(participant, study):
        raise Forbidden("You have already taken part in this study.", "already_participated")
    if arrival.consent_version not in ("", study.consent_version):
        raise Conflict("The consent text has changed. Please read it again.", "consent_changed")
    if arrival.simulated and not study.allow_simulated:
        raise Forbidden("This study takes no simulated participants.", "simulated")


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest() if secret else ""
