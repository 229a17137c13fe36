"""Which researchers work on a study."""

from django.contrib.auth.models import User

from similis_server.accounts import find_user
from similis_server.refusals import Conflict
from similis_server.studies.models import Study


def add_researcher(study: Study, username: str) -> None:
    study.researchers.add(find_user(username))


def remove_researcher(study: Study, username: str, asker: User) -> None:
    user = find_user(username)
    if user == asker and not asker.is_superuser:
        raise Conflict("You cannot remove yourself. Ask a colleague or an administrator.")
    study.researchers.remove(user)
