"""Which other sites may call the participants' API: those that the study lists."""

import re
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest

from similis_server.participation.sessions import key_in
from similis_server.studies.models import Study


def is_allowed(request: HttpRequest, **signal: Any) -> bool:
    """Answers django-cors-headers' question about a request."""
    origin = request.headers.get("Origin", "")
    own = origin.partition("://")[2] == request.headers.get("Host")
    if not origin or own or not (path := re.match(settings.CORS_URLS_REGEX, request.path_info)):
        return False
    studies = Study.objects.exclude(allowed_origins="").only("allowed_origins")
    key = key_in(request.headers.get("Authorization", "").partition(" ")[2])
    try:
        if path["slug"]:
            studies = studies.filter(slug=path["slug"])
        elif key and (owner := Study.objects.filter(sessions__key=key).only("pk").first()):
            studies = studies.filter(pk=owner.pk)
        # What is left has no session to go by: a preflight, or a request that gets a 401.
        return any(origin in study.origins for study in studies)
    except (InterfaceError, OperationalError):
        # The caller sees a failed request and sends it again, as it would on the 503.
        return False
