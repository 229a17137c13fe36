"""A running copy of the large study, embedded or scaled out, for the server's benchmarks."""

import itertools
import os
import shutil
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from similis.stimuli.preparing import prepare_stimuli
from tests.deployment import Deployment, postgres, redis_server


@contextmanager
def large_deployment(data: Path, built: Path, scaled: bool = False):
    """Copy what `large_study.py` built, with renditions of real size, and serve it."""
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        deployment = Deployment(folder, SIMILIS_SESSION_RATE="100000/hour")
        (folder / "data").mkdir()
        shutil.copy(built / "similis.sqlite3", folder / "data")
        if scaled:
            deployment.environment |= _move_to_servers(deployment, stack)
        originals = shutil.ignore_patterns("originals")
        shutil.copytree(built / "files/studies", folder / "data/files/studies", ignore=originals)
        _link_photographs(data, built / "files/renditions", folder / "data/files/renditions")
        deployment.run("study", "open", "large")
        stack.enter_context(deployment.composed() if scaled else deployment.serving())
        yield deployment


def _move_to_servers(deployment: Deployment, stack: ExitStack) -> dict[str, str]:
    variables = {
        "DATABASE_URL": stack.enter_context(postgres()).url,
        "REDIS_URL": stack.enter_context(redis_server(deployment.folder)).url,
    }
    for command, settings in (("backup", {}), ("restore", variables)):
        began = time.perf_counter()
        Deployment(deployment.folder, **settings).run(command, "rows.zip")
        print(f"{command} of the database: {time.perf_counter() - began:.0f} s")
    return variables


def _link_photographs(data: Path, built: Path, target: Path) -> None:
    """Every rendition becomes a link to one of the flowers', which saves gigabytes."""
    (study,) = built.iterdir()
    (target / study.name).mkdir(parents=True)
    photographs = []
    for number, image in enumerate(prepare_stimuli(data / "flowers")):
        if hasattr(image, "rendition"):
            photographs.append(target / f"{number}.jpg")
            photographs[-1].write_bytes(image.rendition)
    for name, photograph in zip(os.listdir(study), itertools.cycle(photographs)):  # noqa: PTH208
        (target / study.name / name).hardlink_to(photograph)
