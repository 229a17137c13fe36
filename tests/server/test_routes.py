"""Every address that belongs to a study, tried by its owner and by people who have no business
there."""

import re

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from tests.server.furnished import STIMULUS, furnish, parameters_of
from tests.server.visitors import Visitor

OPEN_TO_ALL = (
    "s/",
    "admin/",
    "api/v1/studies/<slug:slug>/sessions/",
    "api/v1/studies/<slug:slug>/withdrawals/",
)
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


def routes(patterns=None, prefix=""):
    for each in patterns or get_resolver().url_patterns:
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, prefix + str(each.pattern))
        else:
            yield prefix + str(each.pattern)


@pytest.fixture
def paths(study):
    things = furnish(study, User.objects.create_user("owner", is_staff=True))
    own = [r for r in routes() if re.search("<slug:slug>|imports/<", r)]
    assert len(own) > 50
    return [
        "/" + re.sub(r"<\w+:(\w+)>", r"{\1}", route).format(**parameters_of(route, things))
        for route in own
        if not route.startswith(OPEN_TO_ALL)
    ]


def methods_let_in(client, path):
    """Those that get as far as the thing itself. Whatever they change is undone."""
    let_in = set()
    for method in METHODS:
        with transaction.atomic():
            response = client.generic(
                method, f"{path}?stimulus={STIMULUS}", "{}", "application/json"
            )
            transaction.set_rollback(True)
        sent_to_login = response.status_code == 302 and response.url.startswith("/login/")
        if not sent_to_login and response.status_code not in (401, 403, 404, 405):
            let_in.add(method)
    return let_in


def test_every_route_of_a_study_answers_its_owner(paths, client):
    client.force_login(User.objects.get(username="owner"))

    assert [path for path in paths if not methods_let_in(client, path)] == []


@pytest.mark.parametrize("who", ["stranger", "participant", "colleague"])
def test_no_route_of_a_study_answers_an_outsider(study, paths, who):
    token = Visitor(study).token
    client = Client(HTTP_AUTHORIZATION=f"Bearer {token}" if who == "participant" else "")
    if who == "colleague":
        client.force_login(User.objects.create_user("colleague", is_staff=True))

    assert [path for path in paths if methods_let_in(client, path)] == []
