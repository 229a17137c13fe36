"""Django admin for the raw rows. They are read-only here: changes go through the services."""

from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from similis_server.core.jobs.models import Job
from similis_server.networks.models import Network
from similis_server.participation.models import Answer, Participant, PooledTrial, Session, Trial
from similis_server.recruiting.models import Batch, Campaign, Group, Order, Payment, Submission
from similis_server.releases.models import Release
from similis_server.rounds.models import Round
from similis_server.studies.earlier.models import JudgmentFile
from similis_server.studies.models import Consent, SkippedFile, Stimulus, Study

admin.site.site_header = admin.site.site_title = "Similis"
admin.site.index_title = "Raw rows"


class RawRows(admin.ModelAdmin[Any]):
    """Shows the rows of the studies that the researcher may see."""

    path_to_study = "study"
    editable: Sequence[str] = ()
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = super().get_queryset(request)
        if request.user.is_superuser:
            return rows
        if not self.path_to_study:
            return rows.none()
        return rows.filter(**{f"{self.path_to_study}__in": Study.objects.visible_to(request.user)})

    def get_readonly_fields(self, request: HttpRequest, obj: Model | None = None) -> list[str]:
        return [field.name for field in self.opts.fields if field.name not in self.editable]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return request.user.is_staff

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return bool(self.editable) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Model, form: Any, change: bool) -> None:
        # A whole-row save would undo whatever a participant or worker has written meanwhile.
        obj.save(update_fields=self.editable)


def show(model: type[Model], columns: str, path_to_study: str = "study", **options: Any) -> None:
    """List a model's rows with those columns. `options` are those of a `ModelAdmin`."""
    shown = {"list_display": columns.split(), "path_to_study": path_to_study}
    admin.site.register(model, RawRows, **shown, **options)


show(Study, "slug title state stimulus_count created_at", "pk")
show(Stimulus, "name study label width height", search_fields=["name"])
show(SkippedFile, "name study kind reason")
show(Consent, "version study")
show(Participant, "__str__ study source external_id", search_fields=["external_id"])
show(
    Session,
    "__str__ study participant state answered grade simulated",
    editable=["excluded"],
    list_filter=["state", "excluded", "simulated"],
    search_fields=["completion_code", "participant__external_id"],
)
show(Trial, "__str__ kind origin round_number query references", "session__study")
show(Answer, "trial choices rt_ms received_at", "trial__session__study")
show(PooledTrial, "__str__ study round_number repeat")
show(Round, "__str__ study state judgments probe_loss started_at")
show(Job, "task group attempts leased_until", "")
show(Campaign, "__str__ study service state places held synced_at")
show(Batch, "__str__ campaign state places posted taken", "campaign__study")
show(Group, "external_id study kind endpoint")
show(
    Submission,
    "__str__ study service person status withdrawn_at",
    list_filter=["service", "status"],
    search_fields=["person", "external_id", "session__completion_code"],
)
show(
    Payment,
    "__str__ submission kind pay fees state paid_at",
    "campaign__study",
    list_filter=["kind", "state"],
    search_fields=["submission__person"],
)
show(Order, "__str__ study kind total confirmed_by confirmed_at")
show(JudgmentFile, "name study state judgments created_at")
show(Network, "name study source state")
show(Release, "__str__ study state judgments created_at")
