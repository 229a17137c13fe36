"""Which researchers work on a study."""

from django.contrib.auth.models import User

from similis_server.refusals import Conflict, NotFound
from similis_server.studies.models import Study


def add_researcher(study: Study, username: str) -> None:
    study.researchers.add(_user(username))


def remove_researcher(study: Study, username: str, asker: User) -> None:
    user = _user(username)
    if user == asker and not asker.is_superuser:
        raise Conflict("You cannot remove yourself. Ask a colleague or an administrator.")
    study.researchers.remove(user)


def _user(username: str) -> User:
    if user := User.objects.filter(username=username).first():
        return user
    raise NotFound(f"There is no user {username!r}. An administrator can add one.", "not_found")
