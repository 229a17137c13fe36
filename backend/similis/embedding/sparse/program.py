"""The definition of the sparse model, as a plain Pyro program. docs/dimensions.md explains it.

`similis.fit(space="sparse")` approximates its posterior by a compiled path, which the tests hold to
this one.
"""

import pyro
import torch
from pyro import distributions as dist

from similis.embedding.definition.program import observe_picks
from similis.embedding.definition.rules import ranked_options
from similis.embedding.sparse.prior import LEVEL_SD, LINK_SD
from similis.judgments.arrays import Judgments


def sparse_program(judgments: Judgments, dimensions: int) -> None:
    """Values, at the site `value` (n, dimensions), and then the people's picks."""
    scale = pyro.sample("scale", dist.InverseGamma(1.0, 1.0))
    stimuli = pyro.plate("stimuli", len(judgments.stimuli))
    values = torch.zeros(len(judgments.stimuli), 0)
    for axis in range(dimensions):
        log_odds = pyro.sample(f"level_{axis + 1}", dist.Normal(0.0, LEVEL_SD))
        if axis:
            links = dist.Normal(0.0, LINK_SD).expand([axis]).to_event(1)
            log_odds = log_odds + values @ pyro.sample(f"links_{axis + 1}", links)
        with stimuli:
            present = pyro.sample(f"present_{axis + 1}", dist.Bernoulli(logits=log_odds))
            size = pyro.sample(f"size_{axis + 1}", dist.Exponential(1 / scale))
        values = torch.column_stack([values, present * size])
    pyro.deterministic("value", values)
    options, shapes = ranked_options(judgments)
    first, second = (torch.as_tensor(ends, dtype=torch.long) for ends in options)
    observe_picks((values[first] * values[second]).sum(dim=-1), shapes, judgments)
