"""Requests that a service turns down. The API gives each class its HTTP status."""

from collections.abc import Collection, Iterable, Iterator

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


def refuse_unknown(given: Iterable[str], known: Collection[str], where: str = "") -> None:
    """A serializer would drop such a field without a word."""
    if unknown := [name for name in given if name not in known]:
        message = f"{where}{unknown[0][:100]!r} is not a field. Fields: {', '.join(known)}."
        raise Refusal(message, "unknown_field")


def faults_in(detail: object, field: str = "") -> Iterator[str]:
    """A sentence for each of a serializer's errors, led by its field's name."""
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from faults_in(inner, field if name == "non_field_errors" else f"{field}.{name}")
    elif isinstance(detail, list):
        for inner in detail:
            yield from faults_in(inner, field)
    else:
        yield f"{field[1:]}: {detail}" if field else str(detail)
