"""Which study a researcher's page is about."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from similis_server.studies.models import Study


def visible_study(request: HttpRequest, slug: str) -> Study:
    """The study, or a 404 if it is none of this researcher's."""
    return get_object_or_404(Study.objects.visible_to(request.user), slug=slug)
