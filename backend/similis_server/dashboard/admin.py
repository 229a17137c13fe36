"""Django admin for the raw rows. They are read-only here: changes go through the services."""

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
    editable: tuple[str, ...] = ()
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


@admin.register(Study)
class StudyRows(RawRows):
    path_to_study = "pk"
    list_display = ("slug", "title", "state", "stimulus_count", "created_at")


@admin.register(Stimulus)
class StimulusRows(RawRows):
    list_display = ("name", "study", "label", "width", "height")
    search_fields = ("name",)


@admin.register(SkippedFile)
class SkippedFileRows(RawRows):
    list_display = ("name", "study", "kind", "reason")


@admin.register(Consent)
class ConsentRows(RawRows):
    list_display = ("version", "study")


@admin.register(Participant)
class ParticipantRows(RawRows):
    list_display = ("__str__", "study", "source", "external_id")
    search_fields = ("external_id",)


@admin.register(Session)
class SessionRows(RawRows):
    editable = ("excluded",)
    list_display = ("__str__", "study", "participant", "state", "answered", "grade", "simulated")
    list_filter = ("state", "excluded", "simulated")
    search_fields = ("completion_code", "participant__external_id")


@admin.register(Trial)
class TrialRows(RawRows):
    path_to_study = "session__study"
    list_display = ("__str__", "kind", "origin", "round_number", "query", "references")


@admin.register(Answer)
class AnswerRows(RawRows):
    path_to_study = "trial__session__study"
    list_display = ("trial", "choices", "rt_ms", "received_at")


@admin.register(PooledTrial)
class PooledTrialRows(RawRows):
    list_display = ("__str__", "study", "round_number", "repeat")


@admin.register(Round)
class RoundRows(RawRows):
    list_display = ("__str__", "study", "state", "judgments", "probe_loss", "started_at")


@admin.register(Job)
class JobRows(RawRows):
    path_to_study = ""
    list_display = ("task", "group", "attempts", "leased_until")


@admin.register(Campaign)
class CampaignRows(RawRows):
    list_display = ("__str__", "study", "service", "state", "places", "held", "synced_at")


@admin.register(Batch)
class BatchRows(RawRows):
    path_to_study = "campaign__study"
    list_display = ("__str__", "campaign", "state", "places", "posted", "taken")


@admin.register(Group)
class GroupRows(RawRows):
    list_display = ("external_id", "study", "kind", "endpoint")


@admin.register(Submission)
class SubmissionRows(RawRows):
    list_display = ("__str__", "study", "service", "person", "status", "withdrawn_at")
    list_filter = ("service", "status")
    search_fields = ("person", "external_id", "session__completion_code")


@admin.register(Payment)
class PaymentRows(RawRows):
    path_to_study = "campaign__study"
    list_display = ("__str__", "submission", "kind", "pay", "fees", "state", "paid_at")
    list_filter = ("kind", "state")
    search_fields = ("submission__person",)


@admin.register(Order)
class OrderRows(RawRows):
    list_display = ("__str__", "study", "kind", "total", "confirmed_by", "confirmed_at")


@admin.register(JudgmentFile)
class JudgmentFileRows(RawRows):
    list_display = ("name", "study", "state", "judgments", "created_at")


@admin.register(Network)
class NetworkRows(RawRows):
    list_display = ("name", "study", "source", "state")


@admin.register(Release)
class ReleaseRows(RawRows):
    list_display = ("__str__", "study", "state", "judgments", "created_at")
