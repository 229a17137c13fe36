"""Who took part, who was paid, and where the two disagree. These lists hold recruiters' IDs."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import (
    Case,
    Count,
    Exists,
    OuterRef,
    Q,
    QuerySet,
    Sum,
    TextChoices,
    Value,
    When,
)

from similis.interchange.formats import write_rows
from similis_server.participation.sessions import accepting
from similis_server.recruiting import budget, wages
from similis_server.recruiting.models import FINISHED, Campaign, Payment, Submission, Terms
from similis_server.recruiting.money import units
from similis_server.studies.models import Study

Status = Submission.Status


class Problem(TextChoices):
    UNPAID = "unpaid", "Worked, not paid"
    UNDECIDED = "undecided", "Submitted without finishing"
    PAID_WITHOUT_DATA = "paid_without_data", "Paid without finishing"


@dataclass(frozen=True)
class Progress:
    campaign: Campaign
    batches: list[str]
    """The IDs of its HITs, or of its Prolific study."""
    offered: int
    taken: int
    approved: int
    note: str
    """Why it is taking no one, if that is not plain."""
    warning: str


@dataclass(frozen=True)
class Mismatch:
    submission: Submission
    problem: Problem


@dataclass(frozen=True)
class Standing:
    """How recruiting stands, for the dashboard, the API and the command alike."""

    terms: Terms
    spend: budget.Spend
    campaigns: list[Progress]
    problems: list[Mismatch]
    stuck_payments: list[Payment]


def standing_of(study: Study) -> Standing:
    return Standing(
        terms=budget.terms_of(study),
        spend=budget.spend_of(study),
        campaigns=[progress_of(campaign) for campaign in study.campaigns.all()],
        problems=[
            Mismatch(row, Problem(vars(row)["problem"]))
            for row in _people(study).filter(~Q(problem=""), batch__isnull=False)
        ],
        stuck_payments=list(
            _ledger(study).filter(
                kind=Payment.Kind.BONUS, state__in=[Payment.State.DOUBTFUL, Payment.State.FAILED]
            )
        ),
    )


def progress_of(campaign: Campaign) -> Progress:
    approved = Count("submissions", filter=Q(submissions__status=Status.APPROVED))
    batches = campaign.batches.exclude(external_id="").annotate(approved=approved).order_by("pk")
    return Progress(
        campaign=campaign,
        batches=[batch.external_id for batch in batches],
        offered=sum(batch.posted for batch in batches if batch.state != batch.State.DRAFT),
        taken=sum(batch.taken for batch in batches),
        approved=sum(batch.approved for batch in batches),
        note=campaign.note or _reason_to_wait(campaign),
        warning=wages.warning(campaign),
    )


def _reason_to_wait(campaign: Campaign) -> str:
    waiting = campaign.state == Campaign.State.RUNNING and not accepting(campaign.study)
    return "Nothing is on offer while the study takes no new participants." if waiting else ""


def _people(study: Study) -> QuerySet[Submission]:
    """Every submission, with whether it is `finished`, the cents `paid` and its `problem`."""
    paid = Payment.objects.filter(submission=OuterRef("pk"), state=Payment.State.PAID)
    # A place that lapsed cannot be approved, so a bonus is how its work gets paid.
    made_good = Q(Exists(paid), status=Status.LAPSED)
    decided = Q(status__in=[Status.APPROVED, Status.REJECTED]) | ~Q(rejection="")
    problem = Case(
        When(Q(batch=None) | made_good, then=Value("")),
        When(Q(finished=True) & ~decided, then=Value(Problem.UNPAID)),
        When(finished=True, then=Value("")),
        When(status=Status.SUBMITTED, rejection="", then=Value(Problem.UNDECIDED)),
        When(status=Status.APPROVED, then=Value(Problem.PAID_WITHOUT_DATA)),
        default=Value(""),
    )
    total = paid.values("submission").annotate(cents=Sum("amount")).values("cents")
    return (
        study.submissions.select_related("session", "batch__campaign")
        .annotate(finished=Case(When(FINISHED, then=True), default=False))
        .annotate(problem=problem, paid=total.order_by())
        .order_by("pk")
    )


def _ledger(study: Study) -> QuerySet[Payment]:
    return Payment.objects.filter(campaign__study=study).select_related("campaign", "submission")


def people_csv(study: Study) -> Iterator[bytes]:
    """Everyone who came, for paying or crediting them. No column leads to their answers."""
    fields = {
        "submission": "pk",
        "service": "service",
        "campaign": "batch__campaign",
        "person": "person",
        "assignment": "external_id",
        "listing": "listing",
        "completion_code": "session__completion_code",
        "finished": "finished",
        "status": "status",
        "problem": "problem",
        "withdrawn_at": "withdrawn_at",
        "currency": "batch__campaign__currency",
        "paid": "paid",
    }
    rows = _people(study).values_list(*fields.values())
    return write_rows(
        dict.fromkeys(fields, str), [[(*row, units(paid or 0)) for *row, paid in rows]]
    )


def ledger_csv(study: Study) -> Iterator[bytes]:
    header = ["payment", "campaign", "service", "person", "assignment", "kind", "reason", "state"]
    header += ["amount", "fee", "currency", "sent_at", "paid_at", "error"]
    rows = [
        [
            *(row.pk, row.campaign_id, row.campaign.site),
            *(row.submission.person, row.submission.external_id),
            *(row.kind, row.reason, row.state, units(row.amount), units(row.fee)),
            *(row.currency, row.sent_at, row.paid_at, row.error),
        ]
        for row in _ledger(study).iterator()
    ]
    return write_rows(dict.fromkeys(header, str), [rows])
