"""Fixtures that any test may use."""

import pytest
from django.core.cache import cache
from hypothesis import HealthCheck, settings
from rest_framework.test import APIClient

from similis.stimuli.drawn import draw_stimuli

settings.register_profile(
    "seeded",
    max_examples=30,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """A folder of 20 drawn stimuli, and their true coordinates by name."""
    folder = tmp_path_factory.mktemp("drawn")
    return folder, draw_stimuli(folder, 20, seed=0)


@pytest.fixture
def make_study(db, drawn):
    """Create a study of the drawn stimuli with the given settings, open unless told otherwise."""
    from similis_server.rounds.steering import change_study
    from similis_server.studies.creating import create_study

    cache.clear()

    def make(slug="flowers", state="open", images=drawn[0], **settings):
        study, _ = create_study(slug, images, settings=settings, features="")
        return study if state == "draft" else change_study(study.pk, {}, state)

    return make


@pytest.fixture
def study(make_study):
    return make_study()


@pytest.fixture
def researcher(db):
    """An API client with the first administrator's token."""
    from similis_server import accounts

    client = APIClient()
    client.credentials(HTTP_AUTHORIZATION=f"Token {accounts.new_token(accounts.administrator())}")
    return client
