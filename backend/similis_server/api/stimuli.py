"""Researchers' endpoints for a study's images."""

from typing import Any, cast

from django.contrib.auth.models import User
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from similis_server.api.imports import ImportSerializer, SourceSerializer
from similis_server.api.studies import schema
from similis_server.api.uploads import UploadView
from similis_server.imports.requesting import request_images
from similis_server.studies.files import list_stimuli


class StimulusSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    image = serializers.CharField(help_text="The address of its rendition.")
    mirrored = serializers.CharField(help_text="The address that catch trials show.")


class StimuliView(UploadView):
    @schema({200: StimulusSerializer(many=True)})
    def get(self, request: Request, slug: str) -> Response:
        """The study's images."""
        return Response(list_stimuli(self.study))

    @schema({202: ImportSerializer}, request=SourceSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Add the images that the study lacks. It keeps what it has learned."""
        study, form = self.study, SourceSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        started = request_images(cast(User, request.user), study, form.validated_data["source"])
        return Response(ImportSerializer(started).data, status=202)
