"""Researchers' endpoints for sharing a study."""

from typing import Any, cast

from django.contrib.auth.models import User
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from similis_server.api.studies import ResearcherView, schema
from similis_server.studies import lifecycle


class ResearcherSerializer(serializers.Serializer[Any]):
    username = serializers.CharField(max_length=150)


class ResearchersView(ResearcherView):
    @schema({200: ResearcherSerializer(many=True)})
    def get(self, request: Request, slug: str) -> Response:
        """Who works on the study, apart from administrators."""
        return Response(ResearcherSerializer(self.study.researchers.all(), many=True).data)

    @schema({200: ResearcherSerializer(many=True)}, request=ResearcherSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Add a researcher."""
        study, form = self.study, ResearcherSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        lifecycle.add_researcher(study, form.validated_data["username"])
        return self.get(request, slug)


class OneResearcherView(ResearcherView):
    @schema({204: None})
    def delete(self, request: Request, slug: str, username: str) -> Response:
        """Remove a researcher."""
        lifecycle.remove_researcher(self.study, username, cast(User, request.user))
        return Response(status=204)
