"""Endpoints that take files. No other address accepts one, so strangers cannot fill the disk."""

from typing import Any

from django.conf import settings
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import HttpRequest
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request

from similis_server.api.parsing import BoundedJSONParser
from similis_server.api.studies import ResearcherView
from similis_server.refusals import TooLarge


class UploadView(ResearcherView):
    """Takes JSON or a multipart form. The body is read only once the caller is known."""

    parser_classes = [MultiPartParser, BoundedJSONParser]

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        request.upload_handlers = [TemporaryFileUploadHandler(request)]
        return super().initialize_request(request, *args, **kwargs)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        if int(request.META.get("CONTENT_LENGTH") or 0) > settings.UPLOAD_LIMIT_MB * 10**6:
            limit = f"{settings.UPLOAD_LIMIT_MB:,} MB (SIMILIS_UPLOAD_LIMIT_MB)"
            raise TooLarge(f"The upload is over the limit of {limit}.", "too_large")
        super().initial(request, *args, **kwargs)
