from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone
from rest_framework.test import APIClient

from similis_server.participation.models import PooledTrial, Session
from similis_server.participation.quality import answers_with_reason, count_judgments
from similis_server.participation.sessions import end_silent_sessions
from similis_server.studies.changes import change_study
from tests.server.visitors import Visitor


def reasons(study):
    counted = Counter(answers_with_reason(study).values_list("reason", flat=True))
    assert counted[""] == count_judgments(study)
    return dict(counted)


def content(trials):
    ordinary = trials.exclude(origin__in=["catch", "probe"])
    return sorted((trial.query, sorted(trial.references)) for trial in ordinary)


def fill_pool(study, count):
    about = {"study": study, "origin": "active", "round_number": 1}
    PooledTrial.objects.bulk_create(
        PooledTrial(query=n % 10, references=[10 + (n // 10 + k) % 10 for k in range(8)], **about)
        for n in range(count)
    )


def fall_silent(study):
    study.sessions.update(last_seen_at=timezone.now() - timedelta(minutes=31))
    end_silent_sessions(study)


@pytest.mark.parametrize(
    ("ranks", "grade", "judgments"),
    [
        ([1, 1, 1, 1], 1, 46),
        ([1, 2, 3, 1], 0.625, 46),
        ([2] * 4, 0.5, 46),
        ([1, 2, 8, 3], 0.375, 0),
    ],
)
def test_catch_trials_set_the_grade_and_a_low_one_excludes(study, ranks, grade, judgments):
    visitor = Visitor(study).complete(catch_ranks=ranks)

    assert (visitor.session.grade, count_judgments(study)) == (grade, judgments)


def test_exclusions_follow_the_settings_both_ways(study):
    Visitor(study).complete(rt_ms=999)
    Visitor(study).complete(rt_ms=1000, catch_ranks=[2, 2, 2, 3])
    assert reasons(study) == {"catch": 8, "too_fast": 46, "low_grade": 46}

    study = change_study(study.pk, {"min_rt_ms": 500, "min_grade": 0.25})

    assert reasons(study) == {"catch": 8, "": 92}


def test_without_catch_trials_every_session_has_full_weight(make_study):
    assert Visitor(make_study(catch_trials=0)).complete().session.grade == 1


def test_content_is_offered_again_until_a_premium_participant_completes_it(study):
    sloppy = Visitor(study).complete(catch_ranks=[2])
    sloppy.finish()
    fill_pool(study, 43)

    premium = Visitor(study).complete()

    assert content(premium.session.trials) == content(sloppy.session.trials)
    assert list(study.pool.values_list("repeat", flat=True)) == [False] * 43


def test_a_short_pool_is_made_up_with_trials_recorded_as_random(study):
    fill_pool(study, 50)
    Visitor(study).work(count=1)

    drawn = Counter(Visitor(study).session.trials.values_list("origin", "round_number"))

    assert drawn == {("active", 1): 7, ("random", None): 36, ("probe", None): 3, ("catch", None): 4}
    assert not study.pool.exists()


def test_an_abandoned_session_counts_by_the_catch_trials_that_it_reached(study):
    fill_pool(study, 43)
    visitor = Visitor(study).work(count=25)
    assert count_judgments(study) == 0

    fall_silent(study)

    assert (visitor.session.state, visitor.session.grade) == ("abandoned", 1)
    assert reasons(study) == {"": 23, "catch": 2}
    assert content(study.pool) == content(visitor.session.trials.filter(answer=None))


def test_a_session_abandoned_before_any_catch_trial_stays_ungraded(study):
    visitor = Visitor(study)
    visitor.answer(visitor.session.trials.exclude(origin="catch").first().position, [0, 1])

    fall_silent(study)

    assert reasons(study) == {"ungraded": 1}
    assert not study.pool.exists()


def test_someone_who_comes_back_carries_on_and_takes_their_trials_off_offer(study):
    fill_pool(study, 43)
    visitor = Visitor(study).work(count=25)
    fall_silent(study)

    visitor.complete()

    assert (visitor.session.state, count_judgments(study)) == ("finished", 46)
    assert not study.pool.exists()


def test_a_session_with_every_answer_finishes_even_if_the_tab_closed_first(study):
    Visitor(study).work()
    recent = Visitor(study)
    Session.objects.exclude(pk=recent.session.pk).update(
        last_seen_at=timezone.now() - timedelta(minutes=31)
    )

    end_silent_sessions(study)

    assert list(study.sessions.order_by("pk").values_list("state", flat=True)) == [
        "finished",
        "open",
    ]


def test_opening_sessions_from_one_address_cannot_drain_the_pool(study):
    fill_pool(study, 10 * 43)

    strangers = [Visitor(study) for _ in range(12)]
    elsewhere = APIClient(REMOTE_ADDR="127.0.0.2")
    assert study.pool.count() == 4 * 43
    elsewhere.post("/api/v1/studies/flowers/sessions/", {"consent": True})

    assert study.pool.count() == 3 * 43
    assert strangers[0].complete().session.address_digest == ""
