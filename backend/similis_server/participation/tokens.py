"""Participants' bearer tokens. They are signed, so the database holds none."""

from django.core import signing

from similis_server.participation.models import Session


def _signer() -> signing.Signer:
    return signing.Signer(salt="similis.session", sep=".")


def token_for(session: Session) -> str:
    return _signer().sign(session.key.hex)


def key_in(token: str) -> str | None:
    """The key of the token's session, or None if the token is not ours."""
    try:
        return _signer().unsign(token)
    except signing.BadSignature:
        return None
