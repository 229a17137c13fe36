"""A server whose data directory is a small file system of its own, which then fills up."""

import shutil
from contextlib import suppress
from pathlib import Path

import httpx

from tests.deployment import SIMILIS, Deployment, wait_for

STUDY = Path(__file__).parents[1] / "released/format-1/data.zip"
# In a namespace of its own anyone may mount, and the mount ends with the server.
MOUNT = 'mount -t tmpfs -o size=16m tmpfs data && cp -r before/. data && exec "$@"'
ANSWER = {"choices": [0, 1], "rt_ms": 2000}


def test_a_full_disk_is_named_loses_nothing_and_passes_when_there_is_room(tmp_path):
    shutil.unpack_archive(STUDY, tmp_path / "data")
    deployment = Deployment(tmp_path, SIMILIS_LEASE_SECONDS="2")
    api = deployment.api()
    shutil.copytree(tmp_path / "data", tmp_path / "before")
    deployment.command = ["unshare", "-rm", "sh", "-c", MOUNT, "sh", *SIMILIS]

    with deployment.serving() as server, api:
        before = api.get("studies/flowers/").json()
        model = api.get("studies/flowers/model.npz").content
        token = api.post("studies/flowers/sessions/", json={"consent": True}).json()["token"]

        def answer(position):
            path, bearer = f"session/answers/{position}/", {"Authorization": f"Bearer {token}"}
            return api.put(path, json=ANSWER, headers=bearer).status_code

        api.patch("studies/flowers/review/1/", json={"excluded": True})
        filler = Path(f"/proc/{server.pid}/root{tmp_path}/data/filler")
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(2**16))
        statuses = [answer(position) for position in range(50)]
        upload = api.post("studies/flowers/stimuli/", files={"images": bytes(900_000)})

        assert set(statuses) - {201} == {503}
        assert (upload.status_code, upload.json()["code"]) == (413, "disk_full")
        assert "The disk has 0 MB left" in api.get("studies/flowers/").json()["worker_faults"][0]
        assert api.get("studies/flowers/model.npz").content == model
        assert httpx.get(f"{deployment.url}/s/flowers/").is_success

        filler.unlink()

        again = [answer(position) for position in range(50)]
        assert again == [200 if status == 201 else 201 for status in statuses]
        assert api.get("studies/flowers/").json()["answers"] == before["answers"] + 50
        api.post("studies/flowers/rounds/")
        wait_for(lambda: api.get("studies/flowers/").json()["rounds"] > before["rounds"])
        assert api.get("studies/flowers/model.npz").content != model
