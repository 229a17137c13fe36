"""`similis.select`: the next trials as a table of stimulus names."""

import numpy as np
import pandas as pd

from similis.embedding.model import Model
from similis.progress import Progress, silent
from similis.selection.plan import plan_selection, select_trials
from similis.selection.sizes import usual_choose


def select(
    model: Model,
    count: int,
    strategy: str = "auto",
    seed: int = 0,
    *,
    references: int = 8,
    choose: int | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Choose the next `count` trials for a fitted model.

    Parameters
    ----------
    strategy
        "auto" reduces the error in similarities fastest, "paper" is the rule of Roads & Love
        (2021), and "random" ignores the model.
    references, choose
        How many references a trial shows, and how many are ranked: by default 2, or 1 of 2.

    Returns
    -------
    A row for each trial: `query`, then `reference_1` onwards in screen order.
    """
    plan = plan_selection(
        model,
        count,
        strategy=strategy,
        references=references,
        choose=usual_choose(references) if choose is None else choose,
        seed=seed,
    )
    trials = select_trials(model, plan, progress).trials
    names = np.array(model.stimuli, dtype=object)
    columns = {
        f"reference_{slot + 1}": names[trials.references[:, slot]] for slot in range(references)
    }
    return pd.DataFrame({"query": names[trials.query], **columns}, dtype=str)
