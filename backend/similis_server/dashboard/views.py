"""The researcher's pages."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from similis_server.dashboard.access import visible_study
from similis_server.dashboard.forms import SettingsForm
from similis_server.refusals import Refusal
from similis_server.rounds.reporting import status_of
from similis_server.rounds.scheduling import request_round
from similis_server.rounds.steering import change_study
from similis_server.studies.models import Study

_ROUNDS_SHOWN = 8
_SKIPPED_SHOWN = 200


def _live_context(study: Study) -> dict[str, object]:
    rounds = study.rounds.reverse()[:_ROUNDS_SHOWN]
    return {"study": study, "status": status_of(study), "rounds": rounds}


@login_required
@require_safe
def study_list(request: HttpRequest) -> HttpResponse:
    studies = Study.objects.visible_to(request.user).order_by("-created_at")
    counted = studies.annotate(answers=Sum("sessions__answered", default=0))
    return render(request, "dashboard/study_list.html", {"studies": counted})


@login_required
@require_safe
def overview(request: HttpRequest, slug: str) -> HttpResponse:
    study, path = visible_study(request, slug), reverse("participate", args=[slug])
    context = {
        "link": request.build_absolute_uri(settings.PUBLIC_URL + path),
        "skipped": study.skipped_files.order_by("pk")[:_SKIPPED_SHOWN],
        "skipped_count": study.skipped_files.count(),
    }
    return render(request, "dashboard/overview.html", _live_context(study) | context)


@login_required
@require_safe
def live(request: HttpRequest, slug: str) -> HttpResponse:
    """The parts of the overview that change, which the page fetches every few seconds."""
    return render(request, "dashboard/live.html", _live_context(visible_study(request, slug)))


@login_required
def edit_settings(request: HttpRequest, slug: str) -> HttpResponse:
    form = SettingsForm(request.POST or None, instance=visible_study(request, slug))
    if form.is_valid():
        try:
            change_study(form.instance.pk, form.cleaned_data)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, "Settings saved.")
            return redirect("study-settings", slug)
    return render(request, "dashboard/settings.html", {"study": form.instance, "form": form})


@login_required
@require_POST
def change_state(request: HttpRequest, slug: str) -> HttpResponse:
    try:
        change_study(visible_study(request, slug).pk, {}, request.POST.get("state", ""))
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("study", slug)


@login_required
@require_POST
def run_round(request: HttpRequest, slug: str) -> HttpResponse:
    request_round(visible_study(request, slug).pk)
    return redirect("study", slug)
