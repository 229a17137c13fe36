"""Tell the service who is premium and who may not come back. Neither affects pay."""

from similis_server.participation.models import Session
from similis_server.participation.sessions import may_start
from similis_server.recruiting.models import Campaign, Group, Submission
from similis_server.recruiting.services.interface import Recruiter, noting
from similis_server.studies.models import Study

# Workers can read a qualification's name, so it passes no judgment on them.
_NAMES = {Group.Kind.PREMIUM: "invited back", Group.Kind.BARRED: "has taken part"}


def group_id(campaign: Campaign, recruiter: Recruiter, kind: Group.Kind) -> str:
    """The study's group at the campaign's service, created on first use."""
    study = campaign.study
    about = {"study": study, "endpoint": campaign.endpoint, "kind": kind}
    group = Group.objects.filter(**about).first()
    if group is None:
        made = recruiter.create_group(_name(study, _NAMES[kind]))
        group, _ = Group.objects.get_or_create(**about, defaults={"external_id": made})
    return group.external_id


def invite(place: Submission, recruiter: Recruiter) -> str:
    """A group of this place's person alone. The service tells them that they are in it."""
    group = recruiter.create_group(_name(place.study, f"pay for finished work {place.pk}"))
    recruiter.add_to_group(group, place.person, notify=True)
    return group


def sort_people(campaign: Campaign, recruiter: Recruiter, faults: list[str]) -> None:
    """Put each graded person in a group. Every batch shuts out the barred, premium or not."""
    graded = Session.objects.filter(
        state=Session.State.FINISHED,
        submission__batch__campaign=campaign,
        # Only the service's own word shows that the ID in a link was that person's.
        submission__status__in=Submission.HANDED_IN,
        submission__grouped=False,
    )
    for session in graded.select_related("participant"):
        welcome = may_start(session.participant, campaign.study)
        with noting(faults):
            kind = Group.Kind.PREMIUM if welcome else Group.Kind.BARRED
            group = group_id(campaign, recruiter, kind)
            recruiter.add_to_group(group, session.participant.external_id)
            Submission.objects.filter(session=session).update(grouped=True)


def _name(study: Study, purpose: str) -> str:
    return f"Similis {study.slug} {study.key[:6]}: {purpose}"
