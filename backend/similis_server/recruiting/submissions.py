"""Bring our submissions and the service's into line, in both directions."""

from django.utils import timezone

from similis_server.recruiting import payments
from similis_server.recruiting.models import Batch, Campaign, Submission
from similis_server.recruiting.services.interface import Posting, Recruiter

Status = Submission.Status


def reconcile(campaign: Campaign, recruiter: Recruiter, postings: dict[Batch, Posting]) -> None:
    """Record everyone the service lists, and lapse those who came here but never reached it."""
    at_work = []
    for batch, posting in postings.items():
        known = {(row.person, row.external_id): row for row in batch.submissions.all()}
        reports = {(row.person, row.external_id): row.status for row in recruiter.reports(batch)}
        for key, status in reports.items():
            submission = known.get(key) or _adopt(campaign, batch, *key)
            if submission.status != status:
                payments.record_status(campaign, submission, status)
            if status == Status.WORKING:
                at_work.append(submission.pk)
        # `unlisted` was read first, so someone who submits meanwhile is not missed.
        taken = posting.unlisted + sum(status != Status.LAPSED for status in reports.values())
        batch.taken = min(taken, posting.places)
        batch.save(update_fields=["taken"])

    overdue = Submission.objects.filter(
        batch__campaign=campaign,
        status=Status.WORKING,
        arrived_at__lt=timezone.now() - campaign.time_allowed,
    )
    overdue.exclude(pk__in=at_work).update(status=Status.LAPSED)


def _adopt(campaign: Campaign, batch: Batch, person: str, external_id: str) -> Submission:
    """The row of someone whom the service lists in this batch, whatever their link claimed."""
    return Submission.objects.update_or_create(
        study_id=campaign.study_id,
        service=campaign.service,
        person=person,
        external_id=external_id,
        defaults={"batch": batch, "listing": batch.external_id},
    )[0]
