"""The first administrator: a password that is generated, never a default, and API tokens."""

from django.contrib.auth.models import User
from django.utils.crypto import get_random_string
from knox.models import AuthToken


def administrator() -> User:
    """The first administrator, created with no usable password if there is none."""
    if user := User.objects.filter(is_superuser=True).order_by("pk").first():
        return user
    return User.objects.create_superuser("admin")


def new_password(user: User) -> str:
    """Give the user a random password and return it. Only its hash is kept."""
    password = "-".join(get_random_string(5, "abcdefghjkmnpqrstuvwxyz23456789") for _ in range(4))
    user.set_password(password)
    user.save(update_fields=["password"])
    return password


def new_token(user: User) -> str:
    """Give the user another API token and return it. Only its hash is kept."""
    _, token = AuthToken.objects.create(user)
    return str(token)
