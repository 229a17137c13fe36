"""An image's neighbours under a round's model, for the dashboard's map."""

from functools import lru_cache, partial

import numpy as np

from similis.embedding.model import Model
from similis.embedding.nearest import nearest_to
from similis.embedding.pairs import summarise_pairs
from similis_server.core.refusals import NotFound
from similis_server.rounds.models import Round
from similis_server.studies import files

NEIGHBOURS = 8


def neighbours_of(fitted: Round, name: str) -> list[dict[str, object]]:
    model = _model(fitted.model_file)
    if name not in model.stimuli:
        raise NotFound(f"The model has no image named {name!r}.", "not_found")
    query = model.stimuli.index(name)
    found = nearest_to(model, query, NEIGHBOURS)
    summary = summarise_pairs(model, np.full_like(found, query), found)
    names = [model.stimuli[index] for index in found]
    keys = dict(fitted.study.stimuli.filter(name__in=names).values_list("name", "key"))
    return [
        {
            "name": other,
            "image": files.image_url(fitted.study, keys[other]),
            "similarity": float(summary.similarity[rank]),
            "low": float(summary.similarity_low[rank]),
            "high": float(summary.similarity_high[rank]),
        }
        for rank, other in enumerate(names)
    ]


@lru_cache(maxsize=1)
def _model(name: str) -> Model:
    return files.fetch(name, partial(Model.load, trials=False))
