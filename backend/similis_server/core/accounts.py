"""Researchers' accounts: passwords that are generated, never a default, and API tokens."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.crypto import get_random_string
from knox.models import AuthToken

from similis_server.core.refusals import NotFound


@transaction.atomic
def administrator() -> User:
    """The first administrator, created with no usable password if there is none."""
    if user := User.objects.filter(is_superuser=True).order_by("pk").first():
        return user
    return User.objects.create_superuser("admin")


def find_user(username: str) -> User:
    """The user of that name or, given none, the first administrator."""
    if user := User.objects.filter(username=username).first() if username else administrator():
        return user
    raise NotFound(f"There is no user {username!r}. An administrator can add one.", "not_found")


def new_password(user: User) -> str:
    """Give the user a random password and return it. Only its hash is kept."""
    password = "-".join(get_random_string(5, "abcdefghjkmnpqrstuvwxyz23456789") for _ in range(4))
    user.set_password(password)
    user.save(update_fields=["password"])
    return password


def new_token(user: User, *, revoke_others: bool = False) -> str:
    """Give the user another API token and return it. Only its hash is kept."""
    if revoke_others:
        AuthToken.objects.filter(user=user).delete()
    _, token = AuthToken.objects.create(user)
    return str(token)
