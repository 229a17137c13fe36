"""Requests that a service turns down. The API gives each class its HTTP status."""

from similis.errors import SimilisError


class Refusal(SimilisError):
    """The request makes no sense. `code` is stable, for programs to act on."""

    status = 400

    def __init__(self, message: str, code: str = "invalid") -> None:
        super().__init__(message)
        self.code = code


class Forbidden(Refusal):
    """The caller may not do this."""

    status = 403


class Conflict(Refusal):
    """The request is at odds with what is stored."""

    status = 409


class NotFound(Refusal):
    """What the request names does not exist."""

    status = 404


class TooLarge(Refusal):
    """The request is past a limit of size."""

    status = 413
