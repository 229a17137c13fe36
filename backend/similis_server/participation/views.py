"""The participant's page and its images."""

from csp.decorators import csp_replace
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import cache_control, never_cache
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.http import require_safe

from similis_server.participation.counting import session_minutes
from similis_server.participation.presenting import practice_trial
from similis_server.participation.starting import accepting
from similis_server.studies import files
from similis_server.studies.models import Study


@require_safe
@never_cache
@xframe_options_exempt
@csp_replace({"frame-ancestors": None})  # type: ignore[untyped-decorator]
def study_page(request: HttpRequest, slug: str) -> HttpResponse:
    """The whole task. Recruiters show it in a frame; it holds no cookie that a framer could use."""
    study = get_object_or_404(Study.objects.exclude(state=Study.State.DRAFT), slug=slug)
    config = {
        "slug": study.slug,
        "accepting": accepting(study),
        "total": study.session_trials,
        "minutes": session_minutes(study),
        "consent_version": study.consent_version,
        "practice": practice_trial(study),
    }
    return render(request, "participant/study.html", {"study": study, "config": config})


@require_safe
@cache_control(private=True, max_age=365 * 86_400, immutable=True)
def image(request: HttpRequest, study_key: str, key: str) -> HttpResponse:
    """A rendition. Its address is its secret, so serving it takes no query."""
    try:
        content = files.fetch_bytes(files.rendition_name(study_key, key))
    except FileNotFoundError:
        raise Http404 from None
    return HttpResponse(content, content_type="image/jpeg")
