"""Researchers' endpoints for a study's images."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from similis_server.api.studies import ResearcherView, schema
from similis_server.studies.files import list_stimuli


class StimulusSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    image = serializers.CharField(help_text="The address of its rendition.")
    mirrored = serializers.CharField(help_text="The address that catch trials show.")


class StimuliView(ResearcherView):
    @schema({200: StimulusSerializer(many=True)})
    def get(self, request: Request, slug: str) -> Response:
        """The study's images."""
        return Response(list_stimuli(self.study))
