"""Where a plate's image lies in storage, and its address."""

from similis_server.studies.models import Study


def plate_name(study_key: str, key: str) -> str:
    return f"studies/{study_key}/plates/{key}.png"


def plate_url(study: Study, key: str) -> str:
    """Two random keys, which say nothing of the text, the colours or the plate's use."""
    return f"/api/v1/plates/{study.key}/{key}.png"
