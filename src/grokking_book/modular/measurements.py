"""The analyses that are stored with a run, by name. Rename one when its meaning changes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import adding, algorithm, behaviour, circles, combining, quantities, skills
from .data import Data

MEASUREMENTS: dict[str, Callable[..., Any]] = {  # each takes (model, data)
    "shots": behaviour.shot_curves,
    "wrong_labels": behaviour.wrong_labels,
    "attention": skills.attention_habits,
    "neurons": skills.neuron_kinds,
    "similarity": skills.ratio_similarity,
    "ablation": skills.ablation,
    "overall_ablation": partial(skills.ablation, metric="last_shot"),
    "answer_similarity": skills.answer_similarity,
    "probes": skills.probes,
    "circles": circles.head_circles,
    "embedding": circles.embedding_rings,
}
OF_THE_LINEAR_RULE: dict[str, Callable[..., Any]] = {  # these test ways to solve z = ax + by
    "agreement": algorithm.agreement,
    "frequencies": algorithm.frequency_ablation,
    "quantities": quantities.clock_sites,
    "one_shot_quantities": partial(quantities.clock_sites, shots=1),
    "new_queries": behaviour.new_queries,
    "combining": combining.combining,
    "adding": adding.adding,
}


def measurements_for(data: Data) -> dict[str, Callable[..., Any]]:
    """Those that apply to the data's rule."""
    return MEASUREMENTS | OF_THE_LINEAR_RULE if data.is_linear else MEASUREMENTS
