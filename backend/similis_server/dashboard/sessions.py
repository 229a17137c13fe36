"""The pages on which a researcher looks through sessions."""

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from similis_server.dashboard.access import visible_study
from similis_server.participation import reviewing
from similis_server.participation.plate_answers import plate_answers_of


@login_required
@require_safe
def session_list(request: HttpRequest, slug: str) -> HttpResponse:
    study = visible_study(request, slug)
    found = reviewing.find_sessions(study, request.GET.get("find", ""))
    page = Paginator(found, reviewing.SESSIONS_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "dashboard/sessions.html", {"study": study, "page": page})


@login_required
@require_safe
def session_detail(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    study = visible_study(request, slug)
    session = get_object_or_404(reviewing.find_sessions(study), pk=number)
    context = {
        "study": study,
        "session": session,
        "answers": reviewing.answers_of(session),
        "plate_answers": plate_answers_of(session),
    }
    return render(request, "dashboard/session.html", context)
