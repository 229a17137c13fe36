"""Pick the client of a campaign's service."""

from similis_server.recruiting.models import Campaign, Service
from similis_server.recruiting.services.interface import Recruiter
from similis_server.recruiting.services.prolific import Prolific


def connect(campaign: Campaign) -> Recruiter:
    if campaign.service == Service.PROLIFIC:
        return Prolific(campaign)
    # Deferred: boto3 is slow to load, and most deployments never need it.
    from similis_server.recruiting.services.mturk import MTurk

    return MTurk(campaign)
