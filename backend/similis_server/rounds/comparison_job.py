"""The job that compares a study's groups. Only compute workers import this."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd

from similis.embedding.api import fit
from similis.groups.comparison import comparable, compare, verdict
from similis.groups.figure import plot_groups
from similis.judgments.arrays import PAD
from similis.judgments.frames import with_groups
from similis_server.core.jobs.leases import Commit
from similis_server.participation.people import by_session
from similis_server.participation.quality import count_judgments
from similis_server.rounds.judgment_cache import collected_judgments
from similis_server.rounds.models import Comparison


def carry_out(comparison_id: int) -> Commit:
    """Test and draw the judgments that count. Imported ones have no group, and play no part."""
    row = Comparison.objects.filter(pk=comparison_id)
    if (comparison := row.select_related("study").first()) is None:
        return lambda: None
    study, by = comparison.study, comparison.by
    counted, judgments = count_judgments(study), collected_judgments(study)[0]
    session, people = pd.Series(judgments.session), study.sessions.values_list("pk", "participant")
    person = np.array(session.map(dict(people)).fillna(PAD), dtype=np.int32)
    judgments = replace(judgments, participant=person)
    table = pd.DataFrame({by: session.map(by_session(study, by))})
    judgments = comparable(with_groups(judgments, table, by), by)
    model = fit(judgments, study.dimensions, seed=study.seed, by=by)
    result, figure = compare(judgments, by, model=model, seed=study.seed), io.StringIO()
    if model.dimensions > 1:
        plot_groups(model).savefig(figure, format="svg")
    found = {"result": result, "verdict": verdict(result), "figure": figure.getvalue()}

    def commit() -> None:
        row.update(state=Comparison.State.FINISHED, judgments=counted, **found)

    return commit


def fail(reason: str, comparison_id: int) -> None:
    """Record why."""
    Comparison.objects.filter(pk=comparison_id).update(state=Comparison.State.FAILED, error=reason)
