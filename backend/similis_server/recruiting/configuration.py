"""Recruiting's environment variables. Secrets are read here, when needed, and never stored."""

import os

from similis_server.core import environment

MTURK_SANDBOX = "https://mturk-requester-sandbox.us-east-1.amazonaws.com"
_MTURK_SITES = ["https://www.mturk.com", "https://workersandbox.mturk.com"]


def mturk_endpoint() -> str:
    return environment.origin("SIMILIS_MTURK_ENDPOINT") or MTURK_SANDBOX


def mturk_sites() -> list[str]:
    """The origins that a finished HIT may be posted to."""
    extra = environment.origin("SIMILIS_MTURK_SUBMIT_TO")
    return [*_MTURK_SITES, extra] if extra else _MTURK_SITES


def prolific_endpoint() -> str:
    return environment.origin("SIMILIS_PROLIFIC_ENDPOINT") or "https://api.prolific.com"


def prolific_token() -> str:
    return os.environ.get("SIMILIS_PROLIFIC_TOKEN", "").strip()
