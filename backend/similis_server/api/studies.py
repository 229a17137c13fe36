"""Researchers' endpoints for a study's settings, state and judgments."""

from typing import Any

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from similis_server.api.errors import ErrorSerializer
from similis_server.participation.exporting import judgments_csv
from similis_server.refusals import Refusal
from similis_server.rounds import steering
from similis_server.rounds.reporting import Status, status_of
from similis_server.studies.lifecycle import SETTING_NAMES
from similis_server.studies.models import Study


class SettingsSerializer(serializers.ModelSerializer[Study]):
    class Meta:
        model = Study
        fields = SETTING_NAMES


class ChangeSerializer(SettingsSerializer):
    state = serializers.ChoiceField(["open", "paused", "closed"])

    class Meta(SettingsSerializer.Meta):
        fields = [*SETTING_NAMES, "state"]


class StatusSerializer(serializers.Serializer[Status]):
    slug = serializers.CharField(source="study.slug")
    kind = serializers.CharField(source="study.kind")
    state = serializers.CharField(source="study.state")
    stop_reason = serializers.CharField(source="study.stop_reason")
    settings = SettingsSerializer(source="study")
    stimuli = serializers.IntegerField(source="study.stimulus_count")
    features = serializers.CharField()
    answers = serializers.IntegerField(source="counts.answers", help_text="All that are stored.")
    judgments = serializers.IntegerField(source="counts.judgments", help_text="Fit for analysis.")
    active_sessions = serializers.IntegerField(source="counts.active_sessions")
    open_sessions = serializers.IntegerField(source="counts.open_sessions")
    finished_sessions = serializers.IntegerField(source="counts.finished_sessions")
    premium_sessions = serializers.IntegerField(source="counts.premium_sessions")
    abandoned_sessions = serializers.IntegerField(source="counts.abandoned_sessions")
    simulated_sessions = serializers.IntegerField(source="counts.simulated_sessions")
    pool = serializers.IntegerField(source="counts.pool", help_text="Trials on offer.")
    rounds = serializers.IntegerField(help_text="Finished.")
    worker_faults = serializers.ListField(child=serializers.CharField(), help_text="In words.")


class ResearcherView(APIView):
    """An endpoint of a study that the signed-in researcher may see."""

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if "slug" in kwargs:
            # An outsider gets a 404 before their request is read, whatever the endpoint does.
            _ = self.study

    @property
    def study(self) -> Study:
        studies = Study.objects.visible_to(self.request.user)
        return get_object_or_404(studies, slug=self.kwargs["slug"])


def schema(responses: dict[Any, Any], **more: Any) -> Any:
    """Describe a researcher's endpoint."""
    return extend_schema(
        tags=["researchers"], responses=responses | {"4XX": ErrorSerializer}, **more
    )


class StudyView(ResearcherView):
    @schema({200: StatusSerializer})
    def get(self, request: Request, slug: str) -> Response:
        """A study's settings and counts."""
        return Response(StatusSerializer(status_of(self.study)).data)

    @schema({200: StatusSerializer}, request=ChangeSerializer)
    def patch(self, request: Request, slug: str) -> Response:
        """Change settings, or open, pause or close the study."""
        study = self.study
        form = ChangeSerializer(data=request.data, partial=True)
        form.is_valid(raise_exception=True)
        # Unknown names go through, to be refused by name instead of ignored.
        changes = {**request.data, **form.validated_data}
        state = changes.pop("state", "")
        steering.change_study(study.pk, changes, state)
        return self.get(request, slug)


class JudgmentsView(ResearcherView):
    @schema(
        {(200, "text/csv"): str},
        parameters=[
            OpenApiParameter(
                "include",
                enum=["all"],
                description="Add catch, excluded and ungraded answers, each with its reason.",
            )
        ],
    )
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        """The judgments that are fit for analysis, streamed."""
        study, include = self.study, request.query_params.get("include")
        if include not in (None, "all"):
            raise Refusal("include: The only choice is all.")
        name = f"{slug}-{'answers' if include else 'judgments'}.csv"
        return StreamingHttpResponse(
            judgments_csv(study, include_all=bool(include)),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": str(content_disposition_header(True, name))},
        )
