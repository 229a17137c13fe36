"""The OpenAPI schema. Anyone may ask for it, so the second that it takes is spent only once."""

from functools import cache
from typing import Any

from django.http import HttpResponse
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request


class SchemaView(SpectacularAPIView):
    content_negotiation_class = DefaultContentNegotiation

    @extend_schema(exclude=True)
    def get(self, request: Request, *args: Any, **kwargs: Any) -> HttpResponse:
        form: Any = type(request.accepted_renderer)
        return HttpResponse(_rendered(form), content_type=form.media_type)


@cache
def _rendered(form: type[BaseRenderer]) -> Any:
    schema = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return form().render(schema, renderer_context={})
