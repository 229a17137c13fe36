"""The page on which a researcher reads and names the dimensions of a study's model."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from similis_server.core.refusals import NotFound
from similis_server.dashboard.views import visible_study
from similis_server.rounds.dimensions import dimensions_of
from similis_server.rounds.models import latest_fit
from similis_server.studies.models import Study


@login_required
@require_safe
def dimension_list(request: HttpRequest, slug: str) -> HttpResponse:
    study = visible_study(request, slug)
    if study.kind != Study.Kind.SIMILARITY:
        raise Http404
    fit, pair = latest_fit(study), [request.GET.get(end, "") for end in ("first", "second")]
    context: dict[str, Any] = {"study": study, "fit": fit}
    if fit:
        try:
            context["dimensions"] = found = dimensions_of(fit, *pair)
        except NotFound as refusal:
            context |= {"dimensions": dimensions_of(fit), "fault": str(refusal)}
        else:
            if all(pair):
                context["parts"] = sorted(found, key=lambda each: -each["contribution"])
    return render(request, "dashboard/dimensions.html", context)
