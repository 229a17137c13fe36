"""Endpoints that take files. No other address accepts one, so strangers cannot fill the disk."""

from typing import Any

from django.conf import settings
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import HttpRequest, HttpResponseBase
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request

from similis_server import disk
from similis_server.api.parsing import BoundedJSONParser
from similis_server.api.studies import ResearcherView
from similis_server.refusals import TooLarge


class UploadView(ResearcherView):
    """Takes JSON or a multipart form. The body is read only once the caller is known."""

    parser_classes = [MultiPartParser, BoundedJSONParser]

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        request.upload_handlers = [TemporaryFileUploadHandler(request)]
        return super().initialize_request(request, *args, **kwargs)

    def perform_authentication(self, request: Request) -> None:
        # Checking a signed-in browser's CSRF token reads the body, so its size is checked first.
        size = int(request.META.get("CONTENT_LENGTH") or 0)
        if size > settings.UPLOAD_LIMIT_MB * 10**6:
            limit = f"{settings.UPLOAD_LIMIT_MB:,} MB (SIMILIS_UPLOAD_LIMIT_MB)"
            raise TooLarge(f"The upload is over the limit of {limit}.", "too_large")
        if size > max(disk.room(), settings.DATA_UPLOAD_MAX_MEMORY_SIZE):
            raise TooLarge("The server's disk has no room for this upload.", "disk_full")
        super().perform_authentication(request)

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            return super().dispatch(request, *args, **kwargs)
        finally:
            # Closing deletes what the view has not moved into storage.
            request.close()
