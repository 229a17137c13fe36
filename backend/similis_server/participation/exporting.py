"""A study's judgments as CSV text."""

from collections.abc import Iterator

from similis_server.results.exports import export_judgments
from similis_server.studies.models import Study


def judgments_csv(study: Study, *, include_all: bool = False) -> Iterator[str]:
    return map(bytes.decode, export_judgments(study, "csv", include_all=include_all))
