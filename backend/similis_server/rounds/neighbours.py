"""An image's neighbours under a round's model, for the dashboard's map."""

from functools import lru_cache

from similis.embedding.model import Model
from similis_server.refusals import NotFound
from similis_server.rounds.models import Round
from similis_server.studies import files

NEIGHBOURS = 8


def neighbours_of(fitted: Round, name: str) -> list[dict[str, object]]:
    # Deferred: pandas and SciPy would add a third to the memory of every web process.
    from similis.embedding.neighbours import neighbours

    model = _model(fitted.model_file)
    if name not in model.stimuli:
        raise NotFound(f"The model has no image named {name!r}.", "not_found")
    found = neighbours(model, name, NEIGHBOURS)
    keys = dict(fitted.study.stimuli.filter(name__in=found.neighbour).values_list("name", "key"))
    return [
        {
            "name": row["neighbour"],
            "image": files.image_url(fitted.study, keys[row["neighbour"]]),
            "similarity": row["similarity"],
            "low": row["similarity_low"],
            "high": row["similarity_high"],
        }
        for row in found.to_dict("records")
    ]


@lru_cache(maxsize=2)
def _model(name: str) -> Model:
    return files.fetch(name, Model.load)
