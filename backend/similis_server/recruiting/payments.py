"""Move the ledger's rows towards paid, each exactly once.

due       Written, and no call can have paid it.
sent      Committed before the call. A timeout or a crash leaves it here.
paid      The service says so.
doubtful  A bonus that may or may not have been paid. Only a researcher can have it sent.
failed    Known not to be paid. Its money is free again.

A service approves a submission at most once, so a reward is sent again whenever a fresh listing
shows it still waiting. A bonus can be paid twice, so one that was sent is looked for instead.
"""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from similis_server.core.refusals import Conflict
from similis_server.recruiting import budget
from similis_server.recruiting.models import FINISHED, Campaign, Payment, Submission
from similis_server.recruiting.services.interface import (
    Declined,
    NoAnswer,
    Recruiter,
    Unavailable,
    noting,
)
from similis_server.studies import lifecycle

State, Status = Payment.State, Submission.Status

ARRIVES_WITHIN = timedelta(minutes=2)
SETTLES_WITHIN = timedelta(hours=1)
UNSETTLED = (State.DUE, State.SENT, State.DOUBTFUL)


def owe_reward(campaign: Campaign, submission: Submission) -> Payment:
    """The submission's one reward row."""
    price = {"amount": campaign.reward, "fee": campaign.fee, "currency": campaign.currency}
    return Payment.objects.get_or_create(
        submission=submission, kind=Payment.Kind.REWARD, defaults={"campaign": campaign, **price}
    )[0]


@transaction.atomic
def record_status(campaign: Campaign, submission: Submission, status: str) -> None:
    """Take the service's word on a submission, whoever decided it, and square the ledger."""
    rows = Submission.objects.filter(pk=submission.pk).exclude(status=Status.APPROVED)
    if not rows.update(status=status):
        return
    reward = submission.payments.filter(kind=Payment.Kind.REWARD)
    if status == Status.APPROVED:
        owe_reward(campaign, submission)
        reward.update(state=State.PAID, paid_at=timezone.now(), error="")
    elif status == Status.SUBMITTED:
        reward.filter(state=State.FAILED).update(state=State.DUE, error="")
    elif status in (Status.REJECTED, Status.LAPSED):
        reward.update(state=State.FAILED, error=f"{campaign.site}: {Status(status).label}.")


def pay_rewards(campaign: Campaign, recruiter: Recruiter, faults: list[str]) -> None:
    """Approve all finished work, whatever its grade, and carry out the researcher's decisions."""
    waiting = Submission.objects.filter(batch__campaign=campaign, status=Status.SUBMITTED)
    earned = waiting.filter(FINISHED, rejection="").exclude(payments__kind=Payment.Kind.REWARD)
    if earned.exists():
        with transaction.atomic():
            # A rejection takes the same lock, so that a submission gets one or the other.
            lifecycle.locked(campaign.study_id)
            for submission in earned.order_by("pk"):
                owe_reward(campaign, submission)

    owed = campaign.payments.filter(
        kind=Payment.Kind.REWARD, state__in=UNSETTLED, submission__in=waiting
    )
    for payment in _in_turn(campaign, owed):
        with noting(faults):
            sending = _move(payment, State.SENT, sent_at=timezone.now())
            if sending and recruiter.approve(payment.submission):
                record_status(campaign, payment.submission, Status.APPROVED)

    for submission in waiting.exclude(rejection=""):
        with noting(faults):
            recruiter.reject(submission)
            record_status(campaign, submission, Status.REJECTED)


def pay_bonuses(campaign: Campaign, recruiter: Recruiter, faults: list[str]) -> None:
    """Look for the bonuses that were sent, then send those that are due."""
    bonuses = campaign.payments.filter(kind=Payment.Kind.BONUS).select_related("submission")
    for payment in bonuses.filter(state__in=[State.SENT, State.DOUBTFUL]):
        with noting(faults):
            _look_for(payment, recruiter)
    for payment in _in_turn(campaign, bonuses.filter(state=State.DUE)):
        try:
            _send(payment, recruiter)
        except (Declined, Conflict) as refusal:
            _move(payment, State.FAILED, error=str(refusal))


def _in_turn(campaign: Campaign, payments: QuerySet[Payment]) -> Iterator[Payment]:
    """Gives way to the next sync, so that a long run of payments cannot hold up a stop."""
    least_tried = F("sent_at").asc(nulls_first=True)
    for payment in payments.select_related("submission").order_by(least_tried, "pk"):
        yield payment
        if campaign.overdue():
            return


def _send(payment: Payment, recruiter: Recruiter) -> None:
    # Services show only amounts, so two equal bonuses under way could not be told apart.
    if _equal_bonuses(payment, State.SENT, State.DOUBTFUL):
        return
    unexplained = _unexplained(payment, recruiter)
    if payment.baseline is not None and unexplained > payment.baseline:
        _move(payment, State.PAID, paid_at=timezone.now())
        return
    if payment.baseline is None and unexplained > 0:
        # The database may have been restored from before this very bonus was paid.
        seen = "The service already shows a bonus of this amount that the ledger lacks."
        _move(payment, State.DOUBTFUL, baseline=unexplained, error=seen)
        return
    ready = recruiter.prepare_bonus(payment)
    if ready.fee != payment.fee:
        with budget.within_budget(payment.campaign.study_id):
            Payment.objects.filter(pk=payment.pk, state=State.DUE).update(fee=ready.fee)
    if not _move(payment, State.SENT, sent_at=timezone.now(), baseline=unexplained):
        return
    try:
        ready.send()
    except Unavailable:
        _move(payment, State.DUE)
        raise
    except NoAnswer as error:
        _move(payment, State.SENT, error=str(error))
        raise


def _look_for(payment: Payment, recruiter: Recruiter) -> None:
    assert payment.baseline is not None
    if _unexplained(payment, recruiter) > payment.baseline:
        _move(payment, State.PAID, paid_at=timezone.now(), error="")
        return
    if payment.state == State.DOUBTFUL or payment.sent_at is None:
        return
    age = timezone.now() - payment.sent_at
    if age > SETTLES_WITHIN:
        _move(payment, State.DOUBTFUL, error="It was sent, but the service does not show it.")
    elif ARRIVES_WITHIN < age < recruiter.repeats_ignored_for:
        # A refusal may only mean that the first call acted, so it leaves the row as sent.
        recruiter.prepare_bonus(payment).send()


def _unexplained(payment: Payment, recruiter: Recruiter) -> int:
    """How many more bonuses of this amount the service shows than the ledger has as paid."""
    shown = recruiter.bonuses(payment.submission).count(payment.amount)
    return shown - _equal_bonuses(payment, State.PAID)


def _equal_bonuses(payment: Payment, *states: str) -> int:
    alike = payment.submission.payments.filter(kind=Payment.Kind.BONUS, amount=payment.amount)
    return alike.filter(state__in=states).exclude(pk=payment.pk).count()


def _move(payment: Payment, state: str, **fields: Any) -> bool:
    """Change the row if it is as this worker last saw it. Only the winner may make the call."""
    row = Payment.objects.filter(pk=payment.pk, state=payment.state, token=payment.token)
    if moved := bool(row.update(state=state, **fields)):
        payment.state = state
    return moved
