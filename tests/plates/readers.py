"""A participant who reads plates through the REST API, for tests."""

import io

import pandas as pd

from similis_server.kinds.plates.models import DrawnPlate
from tests.server.visitors import Visitor


def plate_at(address):
    return DrawnPlate.objects.get(key=address.removesuffix(".png").rpartition("/")[2])


def download(client, address):
    response = client.get(address)
    assert response.status_code == 200
    return pd.read_csv(io.BytesIO(response.getvalue()), dtype=str, keep_default_na=False)


class Reader(Visitor):
    def type(self, position, response, rt_ms=3000):
        body = {"response": response, "rt_ms": rt_ms}
        return self.client.put(f"/api/v1/session/answers/{position}/", body)

    def read(self, respond=lambda plate: plate.text, rt_ms=lambda response: 3000):
        """Answer every plate trial that comes, with what `respond` makes of its plate."""
        while trials := [t for t in self.trials()["trials"] if t["kind"] == "plate"]:
            for trial in trials:
                response = respond(plate_at(trial["image"]))
                assert self.type(trial["position"], response, rt_ms(response)).status_code == 201
        return self
