"""How many more of a campaign's places to offer now."""

import math

from django.db.models import Sum

from similis_server.participation.models import Session
from similis_server.participation.quality import count_judgments
from similis_server.recruiting.models import Campaign, Submission
from similis_server.rounds.models import Round
from similis_server.rounds.schedule import usual_trials


def places_to_add(campaign: Campaign) -> int:
    """All that are left or, if paced, as many as there are chosen trials or a round to feed."""
    counts = campaign.batches.aggregate(
        offered=Sum("places", default=0), taken=Sum("taken", default=0)
    )
    offered, study = int(counts["offered"]), campaign.study
    left = campaign.places - offered
    if not campaign.paced:
        return left

    last = study.rounds.last()
    theirs = Submission.objects.filter(batch__campaign=campaign)
    if pooled := study.pool.count():
        trials, coming = pooled, offered - counts["taken"]
    elif last and last.state == Round.State.RUNNING:
        return 0
    else:
        # With nothing chosen yet, gather the judgments that the next round waits for.
        new = count_judgments(study) - (last.judgments if last else 0)
        trials = max(1, usual_trials(study) - new)
        over = theirs.filter(status__in=Submission.HANDED_IN) | theirs.filter(
            status=Submission.Status.WORKING, session__state=Session.State.FINISHED
        )
        coming = offered - over.count()
    return max(0, min(left, math.ceil(trials / study.ordinary_trials) - int(coming)))
