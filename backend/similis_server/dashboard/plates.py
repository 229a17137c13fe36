"""The page of a plate study's results or, for a similarity study, of its screening plates."""

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from similis_server.dashboard.access import visible_study
from similis_server.participation import screening
from similis_server.plates.switching import SCREENING_PLATES
from similis_server.studies.models import Study

_ROWS_A_PAGE = 50


@login_required
@require_safe
def plates(request: HttpRequest, slug: str) -> HttpResponse:
    study, number = visible_study(request, slug), request.GET.get("page")
    if study.kind == Study.Kind.SIMILARITY:
        report = screening.report(study)
        page = Paginator(report["flagged"], _ROWS_A_PAGE).get_page(number)
        context = {"study": study, "page": page, "count": SCREENING_PLATES, **report}
        return render(request, "plates/screening.html", context)

    # Deferred: they load pandas, which most web processes never need.
    from similis.plates.results import SHARES, comparison_grid
    from similis_server.participation.plate_results import result_tables, rows_of

    tables = result_tables(study)
    grid = comparison_grid(tables["comparison"])
    tables["by_task"] = tables.pop("comparison").query("source == 'measured'")
    for name in ("by_task", "by_pair", "by_contrast"):
        tables[name][SHARES] *= 100
    rows = {name: rows_of(table) for name, table in tables.items()}
    context = rows | {
        "study": study,
        "headings": list(grid.columns),
        "grid": grid.to_numpy().tolist(),
        "page": Paginator(rows["thresholds"], _ROWS_A_PAGE).get_page(number),
        "readers": study.model_runs.order_by("reader").values_list("reader", flat=True),
        "simulated": study.sessions.filter(simulated=True).count(),
    }
    return render(request, "plates/results.html", context)


urlpatterns = [path("studies/<slug:slug>/plates/", plates, name="study-plates")]
