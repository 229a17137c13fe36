"""Schemathesis against our own OpenAPI schema, in this process."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from similis_server.core import accounts
from similis_server.wsgi import application
from tests.server.furnished import STIMULUS, furnish, parameters_of
from tests.server.visitors import Visitor

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 4))
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


@pytest.mark.django_db(transaction=True)
def test_every_response_is_as_the_schema_says_and_none_is_a_server_error(study):
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", application)
    things = furnish(study, accounts.administrator())
    working, token = Visitor(study), accounts.new_token(accounts.administrator())
    operations = [result.ok() for result in schema.get_all_operations()]
    statuses = set()

    def send(case, **real):
        case.path_parameters = (case.path_parameters or {}) | real
        own = f"Bearer {working.token}" if "/session/" in case.path else f"Token {token}"
        response = case.call(headers={"Authorization": own})
        case.validate_response(response, checks=CHECKS)
        statuses.add(response.status_code)
        return response.status_code

    # Everything is read before anything is changed or deleted.
    for operation in operations:
        if operation.method == "get":
            case = operation.Case(query={"stimulus": STIMULUS})
            assert send(case, **parameters_of(operation.path, things)) == 200, operation.path

    for operation in operations:
        cases = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]
        real = parameters_of(operation.path, things)
        named = [real, {name: value for name, value in real.items() if name == "slug"}]

        @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
        @given(case=st.one_of(cases), real=st.sampled_from(named))
        def fuzz(case, real):
            send(case, **real)

        fuzz()

    assert {200, 400} <= statuses
