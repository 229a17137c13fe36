"""Participants' bearer tokens. They are signed, so the database holds none."""

from django.core import signing

from similis_server.participation.models import Session


def _signer() -> signing.Signer:
    return signing.Signer(salt="similis.session", sep=".")


def token_for(session: Session) -> str:
    return _signer().sign(session.key.hex)


def session_for(token: str) -> Session | None:
    """The token's session with its study, or None if the token is not ours."""
    try:
        key = _signer().unsign(token)
    except signing.BadSignature:
        return None
    bulky = ["study__consent_text", "study__instructions", "study__starter", "study__feature_files"]
    return Session.objects.select_related("study").defer(*bulky).filter(key=key).first()
