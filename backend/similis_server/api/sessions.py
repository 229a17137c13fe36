"""Participants' endpoints that start and finish a session."""

from typing import Any, cast

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from similis_server.api.authentication import ParticipantAuthentication
from similis_server.api.errors import ErrorSerializer
from similis_server.api.throttling import SessionRateThrottle
from similis_server.participation import ending, starting
from similis_server.participation.models import Session
from similis_server.participation.tokens import token_for
from similis_server.studies.models import Study


class ArrivalSerializer(serializers.Serializer[Any]):
    consent = serializers.BooleanField(help_text="Must be true.")
    consent_version = serializers.CharField(
        default="", max_length=12, help_text="Of the text that was shown."
    )
    participant = serializers.CharField(
        default="", allow_blank=True, max_length=200, help_text="The ID in the person's link."
    )
    browser = serializers.CharField(
        default="",
        min_length=16,
        max_length=64,
        help_text="A random secret. Sending it again resumes the unfinished session.",
    )
    simulated = serializers.BooleanField(default=False, help_text="The answers will be simulated.")

    def validate_consent(self, consent: bool) -> bool:
        if not consent:
            raise serializers.ValidationError("A session starts only with consent.")
        return consent


class StartedSerializer(serializers.Serializer[Any]):
    token = serializers.CharField()
    total = serializers.IntegerField()


class FinishedSerializer(serializers.Serializer[Any]):
    completion_code = serializers.CharField()
    may_repeat = serializers.BooleanField()


class ParticipantView(APIView):
    """An endpoint of the session that the bearer token names."""

    authentication_classes = [ParticipantAuthentication]
    permission_classes = []

    @property
    def session(self) -> Session:
        return cast(Session, self.request.auth)


class StartView(APIView):
    authentication_classes = []
    permission_classes = []
    throttle_classes = [SessionRateThrottle]

    @extend_schema(
        tags=["participants"],
        request=ArrivalSerializer,
        responses={201: StartedSerializer, "4XX": ErrorSerializer},
    )
    def post(self, request: Request, slug: str) -> Response:
        """Start a session, or resume this browser's unfinished one."""
        study = get_object_or_404(Study, slug=slug)
        form = ArrivalSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        given = form.validated_data
        arrival = starting.Arrival(
            *starting.identify(given["participant"], given["browser"]),
            resume_key=given["browser"],
            consent_version=given["consent_version"],
            simulated=given["simulated"],
        )
        session = starting.start_session(study, arrival)
        return Response({"token": token_for(session), "total": session.total}, status=201)


class FinishView(ParticipantView):
    @extend_schema(
        tags=["participants"],
        request=None,
        responses={200: FinishedSerializer, "4XX": ErrorSerializer},
    )
    def post(self, request: Request) -> Response:
        """Get the completion code, the same every time. 409 while trials are unanswered."""
        session = ending.finish_session(self.session.pk)
        study = self.session.study
        again = starting.accepting(study) and starting.may_start(session.participant, study)
        return Response({"completion_code": session.completion_code, "may_repeat": again})
