"""The pages that make a study and set it up."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from similis.features.table import DEFAULT_MODEL
from similis_server.core.jobs import heartbeats
from similis_server.core.refusals import Refusal
from similis_server.dashboard.views import visible_study
from similis_server.kinds import task_of
from similis_server.studies.changes import change_study, reason_to_keep
from similis_server.studies.files import image_url
from similis_server.studies.imports.models import Import
from similis_server.studies.lifecycle import SETTING_NAMES
from similis_server.studies.models import Study

_IMAGES_A_PAGE = 96
_SKIPPED_SHOWN = 500


@login_required
@require_safe
def new_study(request: HttpRequest) -> HttpResponse:
    context = {"roots": settings.IMPORT_ROOTS, "feature_model": DEFAULT_MODEL}
    return render(request, "dashboard/new_study.html", context)


@login_required
@require_safe
def import_progress(request: HttpRequest, number: int) -> HttpResponse:
    own = get_object_or_404(Import, pk=number, owner=request.user)
    context = {
        "import": own,
        "skipped": sorted(own.skipped, key=lambda file: file["kind"] == "ignored")[:_SKIPPED_SHOWN],
        "skipped_count": len(own.skipped),
        "worker_faults": heartbeats.faults(),
    }
    return render(request, "dashboard/import.html", context)


@login_required
@require_safe
def images(request: HttpRequest, slug: str) -> HttpResponse:
    study = visible_study(request, slug)
    stimuli = Paginator(study.stimuli.order_by("index"), _IMAGES_A_PAGE)
    page = stimuli.get_page(request.GET.get("page"))
    context = {
        "study": study,
        "page": page,
        "pictures": [(stimulus, image_url(study, stimulus.key)) for stimulus in page],
        "skipped": study.skipped_files.order_by(
            Case(When(kind="ignored", then=1), default=0), "pk"
        )[:_SKIPPED_SHOWN],
        "skipped_count": study.skipped_files.count(),
        "roots": settings.IMPORT_ROOTS,
    }
    return render(request, "dashboard/images.html", context)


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
    context = {"study": form.instance, "form": form, "kept": reason_to_keep(form.instance)}
    return render(request, "dashboard/settings.html", context)


class SettingsForm(forms.ModelForm[Study]):
    class Meta:
        model = Study
        fields = SETTING_NAMES
        widgets = {"instructions": forms.Textarea(attrs={"rows": 4})}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.label_suffix = ""
        for name in Study.LOCKED_ONCE_OPEN:
            self.fields[name].disabled = self.instance.state != Study.State.DRAFT
        self.fields = {name: self.fields[name] for name in task_of(self.instance).setting_names}

    def topics(self) -> dict[str, list[forms.BoundField]]:
        return {
            topic: fields
            for topic, names in Study.SETTINGS.items()
            if (fields := [self[name] for name in names if name in self.fields])
        }
