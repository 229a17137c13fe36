"""Schemathesis against our own OpenAPI schema, in this process: nothing may give a 500."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from similis_server.core import accounts
from similis_server.wsgi import application
from tests.server.visitors import Visitor

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 4))


@pytest.mark.django_db(transaction=True)
def test_no_request_gives_a_server_error(study):
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", application)
    finished, working = Visitor(study).complete(), Visitor(study)
    token = accounts.new_token(accounts.administrator())
    real = {"slug": study.slug, "position": 1, "number": finished.session.pk}
    statuses = set()

    for operation in (result.ok() for result in schema.get_all_operations()):
        cases = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]
        own = f"Bearer {working.token}" if "/session/" in operation.path else f"Token {token}"

        @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
        @given(case=st.one_of(cases), own=st.just(own), exists=st.booleans())
        def send(case, own, exists):
            for name in case.path_parameters or ():
                if name == "slug" or (name in real and not exists):
                    case.path_parameters[name] = real[name]
            response = case.call(headers={"Authorization": own})
            statuses.add(response.status_code)
            assert response.status_code < 500, case.as_curl_command()

        send()

    assert {200, 400} <= statuses
