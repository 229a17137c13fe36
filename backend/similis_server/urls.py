"""The addresses, and the readiness check."""

from django.contrib import admin
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.urls import include, path, re_path
from django.views.decorators.cache import never_cache

from similis_server.core.web import mirror
from similis_server.kinds import all_kinds
from similis_server.participation import pages
from similis_server.studies.models import Study


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """200 once the database answers. Participants need nothing else, so workers do not count."""
    try:
        Study.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "no database"}, status=503)
    return JsonResponse({"status": "ok"})


handler404 = "similis_server.api.errors.not_found"
urlpatterns = [
    path("healthz", healthz),
    path("s/<slug:slug>/", pages.study_page, name="participate"),
    path("s/<slug:slug>/withdraw/", pages.withdrawal_page, name="withdraw"),
    re_path(f"^{mirror.ADDRESS}$", mirror.image),
    path("api/v1/", include("similis_server.api.urls")),
    *(pattern for kind in all_kinds().values() for pattern in kind.urls()),
    path("admin/", admin.site.urls),
    path("", include("similis_server.dashboard.urls")),
]
