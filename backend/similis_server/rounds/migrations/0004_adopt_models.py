"""Gives the models of Similis 0.1 a basis, so that upgrading replaces none that is current.

A model that shows any sign of being behind gets none, and a round replaces it.
"""

from typing import Any

from django.db import migrations


def adopt_models(apps: Any, schema_editor: object) -> None:
    for study in apps.get_model("studies", "Study").objects.filter(round_requested=False):
        last = study.rounds.last()
        if last is None or last.state != "finished":
            continue
        sources, newer = {}, False
        for session in study.sessions.exclude(grade=None).iterator():
            counts = not session.excluded and 0 < session.grade >= study.min_grade
            sources[f"s{session.pk}"] = (session.usable_answers * counts, session.grade)
            newer |= counts and session.last_seen_at > last.started_at
        for file in study.earlier.filter(state="finished"):
            sources[f"f{file.pk}"] = (file.judgments, 1.0)
        images = len(study.starter) or study.stimulus_count
        total = sum(judgments for judgments, _ in sources.values())
        if not newer and (last.judgments, last.stimuli) == (total, images):
            setup = {
                "images": [images, []],
                "features": study.feature_files,
                "settings": [study.dimensions, study.strategy, study.min_rt_ms],
            }
            basis = {"sources": sources, "setup": setup}
            apps.get_model("rounds", "Basis").objects.get_or_create(basis, round=last)


class Migration(migrations.Migration):
    dependencies = [
        ("earlier", "0002_one_state"),
        ("participation", "0003_session_checks"),
        ("rounds", "0003_forecast_notes"),
        ("studies", "0004_session_checks"),
    ]

    operations = [migrations.RunPython(adopt_models, migrations.RunPython.noop)]
