"""The other sites that a study lets hear from its page and call the participants' API."""

import re

from django.core.exceptions import ValidationError

_ADDRESS = re.compile(
    r"(?P<scheme>https?)://(?P<host>[a-z0-9.-]+|\[[0-9a-f:]+\])(?::(?P<port>[0-9]{1,5}))?(?:/.*)?"
)
_USUAL_PORTS = {"http": "80", "https": "443"}


def origins_in(setting: str) -> list[str]:
    """The origins of the listed addresses, spelt as browsers send them."""
    origins = []
    for address in setting.lower().replace(",", " ").split():
        if not (found := _ADDRESS.fullmatch(address)):
            raise ValidationError(
                f"{address} is no address of one site. Write each like https://lab.example.org."
            )
        scheme, host, port = found.groups()
        usual = port in (None, _USUAL_PORTS[scheme])
        origins.append(f"{scheme}://{host}" if usual else f"{scheme}://{host}:{port}")
    return origins


def validate_origins(setting: str) -> None:
    origins_in(setting)
