"""Files as responses."""

from collections.abc import Iterable

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

_CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "npz": "application/octet-stream",
}


def download(name: str, pieces: Iterable[bytes]) -> StreamingHttpResponse:
    """Stream a file under that name."""
    return StreamingHttpResponse(
        pieces,
        content_type=_CONTENT_TYPES[name.rpartition(".")[2]],
        headers={"Content-Disposition": str(content_disposition_header(True, name))},
    )
