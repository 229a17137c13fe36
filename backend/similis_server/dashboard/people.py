"""The page of the optional settings with which people are compared."""

import json

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from similis_server.dashboard.views import visible_study
from similis_server.kinds import all_kinds
from similis_server.participation.people import tallies
from similis_server.recruiting.campaigns import study_url


@login_required
@require_safe
def people_settings(request: HttpRequest, slug: str) -> HttpResponse:
    study = visible_study(request, slug)
    context = {
        "study": study,
        "link": request.build_absolute_uri(study_url(study)),
        "conditions": json.dumps(study.conditions),
        "offered": [each["name"] for each in study.conditions],
        "panels": {name: own for name, kind in all_kinds().items() if (own := kind.panel(study))},
        "tallies": tallies(study).items(),
    }
    return render(request, "dashboard/people.html", context)
