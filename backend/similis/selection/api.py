"""`similis.select`: the next trials as a table of stimulus names."""

import numpy as np
import pandas as pd

from similis.embedding.model import Model
from similis.judgments.arrays import ODD_ONE_OUT
from similis.judgments.columns import ITEMS
from similis.progress import Progress, silent
from similis.selection.plan import plan_selection, select_trials
from similis.selection.sizes import Task, design_of


def select(
    model: Model,
    count: int,
    strategy: str = "auto",
    seed: int = 0,
    *,
    references: int | None = None,
    choose: int | None = None,
    task: Task = "rank",
    progress: Progress = silent,
) -> pd.DataFrame:
    """Choose the next `count` trials for a fitted model.

    Parameters
    ----------
    strategy
        "auto" reduces the error in similarities fastest, "paper" is the rule of Roads & Love
        (2021), and "random" ignores the model.
    references, choose
        How many references a trial shows, and how many are ranked: by default 2 of 8.
    task
        "rank" or "odd-one-out".

    Returns
    -------
    A row for each trial: `query`, then `reference_1` onwards in screen order, or else `item_1` to
    `item_3`.
    """
    design = design_of(references, choose, task)
    plan = plan_selection(
        model,
        count,
        strategy=strategy,
        references=design.references,
        choose=design.choose,
        rule=design.rule,
        seed=seed,
    )
    trials = select_trials(model, plan, progress).trials
    names = np.array(model.stimuli, dtype=object)
    shown = names[np.column_stack([trials.query, trials.references[:, : design.references]])]
    columns = ["query", *(f"reference_{slot + 1}" for slot in range(design.references))]
    return pd.DataFrame(
        shown, columns=list(ITEMS) if design.rule == ODD_ONE_OUT else columns, dtype=str
    )
