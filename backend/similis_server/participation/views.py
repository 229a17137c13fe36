"""The images that participants see."""

from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from similis_server.studies import files


@require_safe
@cache_control(private=True, max_age=365 * 86_400, immutable=True)
def image(request: HttpRequest, study_key: str, key: str) -> HttpResponse:
    """A rendition. Its address is its secret, so serving it takes no query."""
    try:
        content = files.fetch_bytes(files.rendition_name(study_key, key))
    except FileNotFoundError:
        raise Http404 from None
    return HttpResponse(content, content_type="image/jpeg")
