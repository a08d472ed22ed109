"""The analyses that are stored with a run, by name. Rename one when its meaning changes."""

from collections.abc import Callable
from typing import Any

from . import behaviour, circles, skills

MEASUREMENTS: dict[str, Callable[..., Any]] = {  # each takes (model, data)
    "shots": behaviour.shot_curves,
    "corruption": behaviour.corruption,
    "attention": skills.attention_habits,
    "neurons": skills.neuron_kinds,
    "similarity": skills.ratio_similarity,
    "ablation": skills.ablation,
    "probes": skills.probes,
    "circles": circles.head_circles,
    "embedding": circles.embedding_rings,
}
