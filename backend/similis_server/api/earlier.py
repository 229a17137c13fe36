"""Files of judgments that were collected elsewhere."""

from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from similis_server.api.studies import ProgressField, ResearcherView, schema
from similis_server.api.transfers import UploadView
from similis_server.studies.earlier.models import JudgmentFile
from similis_server.studies.imports import judgment_requests


class NewJudgmentFileSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="CSV, PsiZ's obs.hdf5, or a psiz-datasets ZIP.")
    catalog = serializers.FileField(default=None, help_text="PsiZ's catalog.hdf5 or stimuli.txt.")
    skip_unknown = serializers.BooleanField(
        default=False, help_text="Leave out judgments of images that the study lacks."
    )


class JudgmentFileSerializer(serializers.ModelSerializer[JudgmentFile]):
    state = ProgressField("reading")

    class Meta:
        model = JudgmentFile
        fields = ["id", "name", "state", "error", "judgments", "left_out", "created_at"]


class EarlierListView(UploadView):
    @schema({200: JudgmentFileSerializer(many=True)})
    def get(self, request: Request, slug: str) -> Response:
        """The imported files of earlier judgments."""
        return Response(JudgmentFileSerializer(self.study.earlier.all(), many=True).data)

    @schema({202: JudgmentFileSerializer}, request=NewJudgmentFileSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Import earlier judgments. They count once the file is ready."""
        study = self.study
        form = NewJudgmentFileSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        imported = judgment_requests.import_earlier(study, **form.validated_data)
        return Response(JudgmentFileSerializer(imported).data, status=202)


class EarlierView(ResearcherView):
    @schema({200: JudgmentFileSerializer})
    def get(self, request: Request, slug: str, id: int) -> Response:
        """One imported file."""
        return Response(JudgmentFileSerializer(get_object_or_404(self.study.earlier, pk=id)).data)

    @schema({204: None})
    def delete(self, request: Request, slug: str, id: int) -> Response:
        """Take a file's judgments out of the study. The next model is fitted from scratch."""
        judgment_requests.remove_earlier(get_object_or_404(self.study.earlier, pk=id))
        return Response(status=204)
