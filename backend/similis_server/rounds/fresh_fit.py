"""A fresh fit, one job at a time, so that rounds run in between. Only workers import this.

`work` names stored files: "judgments", perhaps "features", and what each step has added.
"""

import json
from collections.abc import Mapping

from similis.embedding import ensemble
from similis.embedding.model import Model
from similis.judgments.arrays import Judgments
from similis_server.studies import files
from similis_server.studies.features import load_features

MEMBERS = 3


def fit_step(
    work: Mapping[str, str], folder: str, dimensions: int | None, seed: int
) -> dict[str, str]:
    """Take the next step, and return the file that it adds. Nothing, once the fit is complete."""
    lacking = [member for member in range(MEMBERS) if f"member {member}" not in work]
    if not lacking:
        return {}
    judgments = files.fetch(work["judgments"], Judgments.load)
    features = load_features([work["features"]] if "features" in work else [])
    if "plan" not in work:
        plan = ensemble.plan_ensemble(
            judgments, members=MEMBERS, dimensions=dimensions, features=features, seed=seed
        )
        return {"plan": files.store_bytes(f"{folder}/plan.json", json.dumps(plan).encode())}
    plan = files.fetch(work["plan"], json.load)
    member = ensemble.fit_member(judgments, plan, lacking[0], features)
    return {f"member {lacking[0]}": files.store(f"{folder}/member.npz", member.save)}


def fitted(work: Mapping[str, str]) -> Model:
    """The ensemble of a complete fit."""
    members = [files.fetch(work[f"member {member}"], Model.load) for member in range(MEMBERS)]
    return ensemble.combine(members)
