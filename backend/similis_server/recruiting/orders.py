"""Everything that spends money. Each call prices an order, and only `confirm` acts on one."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet
from django.forms import model_to_dict
from django.template.defaultfilters import pluralize
from django.utils import timezone

from similis_server.core.refusals import Conflict, NotFound, Refusal
from similis_server.recruiting import budget, campaigns, payments, wages
from similis_server.recruiting.models import FINISHED, Campaign, Order, Payment, Submission
from similis_server.recruiting.money import Money
from similis_server.recruiting.services import connect
from similis_server.studies.models import Study, random_key

PRICE_HOLDS = timedelta(minutes=30)
_PLANNED = [
    *("service", "endpoint", "project", "description", "minutes", "returning", "paced"),
    *("currency", "reward", "fee", "places"),
]


def recruit(study: Study, **request: Any) -> Order:
    """A new campaign, published at once."""
    campaign = campaigns.plan(study, **request)
    details = model_to_dict(campaign, _PLANNED)
    return _order_places(Order.Kind.RECRUIT, campaign, campaign.places, details)


def publish(study: Study, *, campaign: int) -> Order:
    """The places of a draft."""
    found = campaigns.find(study, campaign)
    _require_state(found, Campaign.State.DRAFT)
    return _order_places(Order.Kind.PUBLISH, found, found.places, {"places": found.places})


def extend(study: Study, *, campaign: int, places: int) -> Order:
    """More places in a published campaign."""
    found = campaigns.find(study, campaign)
    _require_state(found, *Campaign.UNDER_WAY)
    return _order_places(Order.Kind.EXTEND, found, places, {"places": places})


def approve(study: Study, *, submission: int) -> Order:
    """The reward of someone who submitted without finishing here. Its place is already held."""
    found, campaign = campaigns.find_submission(study, submission)
    _require_submitted(found)
    summary = f"Approve {found.person} on {campaign.site}, for {campaign.pay}."
    order = _priced(Order.Kind.APPROVE, campaign, 1, campaign.reward, campaign.fee, summary)
    order.details = {"submission": submission}
    order.save()
    return order


def bonus(
    study: Study,
    *,
    campaign: int,
    amount: int,
    reason: str,
    people: Sequence[str] = (),
    premium: bool = False,
) -> Order:
    """A bonus for the people named, or for all who finished. No one gets two for one reason."""
    found = campaigns.find(study, campaign)
    theirs = Submission.objects.filter(batch__campaign=found)
    if people:
        theirs = theirs.filter(pk__in=[_named(theirs, name) for name in people])
    else:
        theirs = theirs.filter(FINISHED, status=Submission.Status.APPROVED)
    if premium:
        theirs = theirs.filter(session__grade__gt=study.premium_grade)
    chosen = list(theirs.exclude(pk__in=_given(found, reason)).values_list("pk", flat=True))
    if not chosen:
        raise Conflict(
            "No one is left to get this bonus. It goes to finished, approved work unless you "
            "name people, and once for each reason.",
            "no_one",
        )
    fee = connect(found).fee(amount, 1)
    summary = (
        f"A bonus of {Money(amount, found.currency)} on {found.site} for {len(chosen):,} "
        f"submission{pluralize(chosen)}: {reason}"
    )
    order = _priced(Order.Kind.BONUS, found, len(chosen), amount, fee, summary)
    order.details = {"submissions": chosen, "amount": amount, "fee": fee, "reason": reason}
    return _offer(order, found)


def find(study: Study, number: int) -> Order:
    if order := study.orders.filter(pk=number).first():
        return order
    raise NotFound(f"{study} has no order {number}.", "not_found")


def confirm(study: Study, number: int, researcher: str) -> Order:
    """Commit an order's money and leave the rest to the workers. A repeat changes nothing."""
    with budget.within_budget(study.pk):
        order = find(study, number)
        if order.confirmed_at:
            return order
        if order.created_at < timezone.now() - PRICE_HOLDS:
            raise Conflict("That price is too old to rely on. Order again.", "stale")
        if order.currency != budget.terms_of(study).currency:
            raise Conflict(f"The study's budget is no longer in {order.currency}.", "stale")
        campaign = order.campaign or Campaign.objects.create(study=study, **order.details)
        _carry_out(order, campaign)
        campaigns.wake(campaign)
        order.campaign, order.confirmed_at = campaign, timezone.now()
        order.confirmed_by = researcher
        order.save()
    return order


def _carry_out(order: Order, campaign: Campaign) -> None:
    row, details = Campaign.objects.filter(pk=campaign.pk), order.details
    match order.kind:
        case Order.Kind.RECRUIT | Order.Kind.PUBLISH:
            _require_state(campaign, Campaign.State.DRAFT)
            _require_not_closed(campaign.study)
            row.update(state=Campaign.State.RUNNING, held=F("places"))
        case Order.Kind.EXTEND:
            _require_state(campaign, *Campaign.UNDER_WAY)
            row.update(places=F("places") + details["places"], held=F("held") + details["places"])
        case Order.Kind.APPROVE:
            submission = Submission.objects.get(pk=details["submission"])
            _require_submitted(submission)
            payments.owe_reward(campaign, submission)
        case Order.Kind.BONUS:
            _owe_bonuses(campaign, **details)


def _owe_bonuses(
    campaign: Campaign, submissions: list[int], amount: int, fee: int, reason: str
) -> None:
    about = {"campaign": campaign, "kind": Payment.Kind.BONUS, "reason": reason}
    price = {"amount": amount, "fee": fee, "currency": campaign.currency}
    rows = {payment.submission_id: payment for payment in Payment.objects.filter(**about)}
    # Another order, with this reason in other capitals, may have been confirmed since the pricing.
    served = {*rows, *_given(campaign, reason).values_list("submission", flat=True)}
    Payment.objects.bulk_create(
        Payment(submission_id=pk, **about, **price) for pk in submissions if pk not in served
    )
    for failed in (rows[pk] for pk in submissions if pk in rows):
        # Keeping the baseline lets a payment that turned up after all be seen, and not repeated.
        Payment.objects.filter(pk=failed.pk, state=Payment.State.FAILED).update(
            state=Payment.State.DUE,
            token=random_key(),
            baseline=failed.baseline if failed.amount == amount else None,
            error="",
            **price,
        )


def _order_places(kind: str, campaign: Campaign, places: int, details: dict[str, Any]) -> Order:
    _require_not_closed(campaign.study)
    summary = (
        f"{places:,} {'more ' * (kind == Order.Kind.EXTEND)}place{pluralize(places)} on "
        f"{campaign.site}{' for premium participants' * campaign.returning}, at {campaign.pay} "
        f"for about {campaign.minutes} minute{pluralize(campaign.minutes)}, offered "
        f"{'as rounds need them' if campaign.paced else 'at once'} while the study is open."
    )
    order = _priced(kind, campaign, places, campaign.reward, campaign.fee, summary)
    order.details, order.warning = details, wages.warning(campaign)
    return _offer(order, campaign)


def _priced(kind: str, campaign: Campaign, count: int, each: int, fee: int, summary: str) -> Order:
    return Order(
        study=campaign.study,
        campaign=campaign if campaign.pk else None,
        kind=kind,
        summary=summary + " The sandbox moves no real money." * campaign.sandbox,
        amount=count * each,
        fee=count * fee,
        currency=campaign.currency,
    )


def _offer(order: Order, campaign: Campaign) -> Order:
    """Save the order, unless it is plain already that it cannot be confirmed."""
    if not campaign.sandbox:
        budget.check_room(budget.spend_of(order.study), order.total.cents)
    order.save()
    return order


def _given(campaign: Campaign, reason: str) -> QuerySet[Payment, Any]:
    bonuses = campaign.payments.filter(kind=Payment.Kind.BONUS, reason__iexact=reason)
    return bonuses.exclude(state=Payment.State.FAILED).values("submission")


def _named(submissions: QuerySet[Submission], name: str) -> int:
    """The submission of that number, or the person's latest, preferring one that was handed in."""
    theirs = submissions.filter(person=name).order_by("pk")
    found = theirs.filter(status__in=Submission.HANDED_IN).last() or theirs.last()
    if found is None and name.isdecimal():
        found = submissions.filter(pk=int(name)).first()
    if found is None:
        raise Refusal(f"{name!r} is no person or submission of this campaign.")
    return found.pk


def _require_state(campaign: Campaign, *states: str) -> None:
    if campaign.state not in states:
        raise Conflict(
            f"That is not possible while {campaign} is {campaign.state}.", campaign.state
        )


def _require_not_closed(study: Study) -> None:
    if study.state == Study.State.CLOSED:
        raise Conflict("The study is closed. Open it before recruiting.", "closed")


def _require_submitted(submission: Submission) -> None:
    if submission.status != Submission.Status.SUBMITTED or submission.rejection:
        raise Conflict(
            "Only a submission that awaits a decision can be approved. Pay any other as a bonus.",
            "decided",
        )
