"""The readiness check."""

from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from similis_server.studies.models import Study


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """200 once the database answers. Participants need nothing else, so workers do not count."""
    try:
        Study.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "no database"}, status=503)
    return JsonResponse({"status": "ok"})
