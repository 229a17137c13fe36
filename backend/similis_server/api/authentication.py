"""How participants prove which session is theirs."""

from typing import Any

from django.contrib.auth.models import AnonymousUser
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from similis_server.participation.sessions import key_in

BAD_TOKEN = "This session's token is missing or not valid."


class ParticipantAuthentication(BaseAuthentication):
    """Demands `Authorization: Bearer TOKEN`, and makes the session's key `request.auth`."""

    def authenticate(self, request: Request) -> tuple[AnonymousUser, str]:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or (key := key_in(token)) is None:
            raise AuthenticationFailed(BAD_TOKEN)
        return AnonymousUser(), key

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class ParticipantScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    """Describes the above in the OpenAPI schema."""

    target_class = ParticipantAuthentication
    name = "participantToken"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
