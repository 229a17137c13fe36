"""Write a backup while the server runs."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.apps import apps
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from similis.errors import SimilisError
from similis.progress import Progress
from similis_server.backups import layout
from similis_server.studies.files import names_under

_ROWS_A_LINE = 1000


def write_backup(path: Path, progress: Progress) -> None:
    """Write the archive, readable by its owner alone. It appears only once it is whole."""
    if not path.parent.is_dir():
        raise SimilisError(f"There is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            # Rows come first: a file is always stored before the row that names it.
            _write_database(archive)
            _write_files(archive, progress)
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)


def _write_database(archive: ZipFile) -> None:
    with _snapshot():
        migrations = MigrationLoader(connection).graph.leaf_nodes()
        manifest = {"format_version": layout.FORMAT_VERSION, "migrations": migrations}
        archive.writestr(layout.MANIFEST, json.dumps(manifest))
        for entry, model in layout.tables(apps).items():
            with archive.open(entry, "w", force_zip64=True) as file:
                for line in _lines(model):
                    file.write(json.dumps(line, default=str).encode() + b"\n")


def _lines(model: type[Model]) -> Iterator[object]:
    """The columns' names, and then lists of rows."""
    columns = [field.attname for field in model._meta.fields]
    yield columns
    rows = model._base_manager.order_by("pk").values_list(*columns).iterator()
    while batch := list(islice(rows, _ROWS_A_LINE)):
        yield batch


@contextmanager
def _snapshot() -> Iterator[None]:
    """Read the database as of one moment, without holding up any writer."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            # Django's own transactions begin by taking the write lock.
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
        else:
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield


def _write_files(archive: ZipFile, progress: Progress) -> None:
    names = list(names_under(""))
    for done, name in enumerate(names, 1):
        # What a finished job has deleted since the listing is of no more use. A bare `ZipInfo`
        # stores without compression, which images and arrays would not gain from.
        with (
            suppress(FileNotFoundError),
            default_storage.open(name) as stored,
            archive.open(ZipInfo(layout.FILES + name), "w", force_zip64=True) as copy,
        ):
            shutil.copyfileobj(stored, copy)
        progress(done, len(names))
