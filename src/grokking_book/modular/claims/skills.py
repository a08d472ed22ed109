"""Claims about the algorithm and the parts that carry it out."""

import numpy as np

from ...core.book.claims import Finding, claims_of
from ...core.book.criteria import Measure
from ...core.book.phrases import decimals, number, percent, points, spread
from ..study import Study
from .common import SMALL, TAUGHT, across, blocks, generalise, runs_of

claim = claims_of("04_skill_decomposition", taught=True)
DEEP = f"{TAUGHT} {SMALL}"


@claim(
    "G10",
    "Early heads look one and two tokens back; later heads look sparsely at earlier examples.",
    topic="the attention patterns",
    paper="So at depth 2. At depth 4 the local head is in layer 2, and layer 4 is diffuse.",
    departures=f"Weights are averaged over sequences; a head may be local at only one of x, y and z. {DEEP}",
    section="Where the heads look",
)
def attention(study: Study) -> Finding:
    shallow, deep = study.judged("analysed"), study.judged("deep")
    one, two = (across(shallow, "attention", key)[:, 0].max(1) for key in ("one_back", "two_back"))
    earlier, entropy = (across(shallow, "attention", key)[:, -1] for key in ("earlier", "entropy"))
    sparse = np.where(entropy < 0.5, earlier, 0).max(1)
    local = np.maximum(across(deep, "attention", "one_back"), across(deep, "attention", "two_back")).max(2).argmax(1)
    diffuse = across(deep, "attention", "entropy").mean(2).argmax(1)
    return Finding(
        [
            Measure("the weight one token back, in the best first-layer head of two blocks", one) >= 0.5,
            Measure("the weight two tokens back", two) >= 0.5,
            Measure("the weight on earlier examples, in the best sparse head of their last layer", sparse) >= 0.5,
        ],
        [Measure("in four blocks, the most diffuse layer less the most local", diffuse - local, number) > 0],
        [generalise(shallow), generalise(deep)],
        "An even spread would put a few percent on any one token.",
        f"Four blocks are most local in layer {blocks(local)}, and most diffuse in layer {blocks(diffuse)}.",
        runs_of(shallow, deep),
    )


@claim(
    "G11",
    "Some neurons fire on lines x = ky, and between them they cover every k.",
    topic="neurons that fire on lines",
    paper="At depth 4, layer 1 selects values of x and layer 3 fires on lines.",
    departures=f"A neuron's kind is whatever explains over half of its variance; ours are SwiGLU, not ReLU. {DEEP}",
    section="What the neurons compute",
)
def neurons(study: Study) -> Finding:
    deep = study.judged("deep")
    coverage = across(deep, "neurons", "coverage").max(1)
    by_x, by_ratio = (across(deep, "neurons", kind).argmax(1) for kind in ("x", "ratio"))
    return Finding(
        [Measure("the share of the lines that one layer's ratio neurons cover", coverage) >= 0.9],
        [Measure("the layer richest in ratio neurons less that richest in x neurons", by_ratio - by_x, number) > 0],
        [generalise(deep)],
        f"Untrained, they cover {percent(across([deep[0].at(0)], 'neurons', 'coverage').max())} of the lines.",
        f"Neurons of x are commonest in layer {blocks(by_x)}, and those of the ratio in layer {blocks(by_ratio)}.",
        runs_of(deep),
    )


@claim(
    "G12",
    "Queries with the same ratio y/x have similar block outputs.",
    topic="the likeness of queries with one ratio",
    paper="So in block 1 of two and block 3 of four. The last of four groups queries by their answer after 5 and 16 "
    "examples, and not after 2.",
    departures=f"Read at the y token. A gap is the mean cosine within groups less that between them. {DEEP}",
    section="What the neurons compute",
)
def similarity(study: Study) -> Finding:
    shallow, deep = study.judged("analysed"), study.judged("deep")
    few, many, untrained = (
        across(models, "similarity", "same") - across(models, "similarity", "different")
        for models in (shallow, deep, [deep[0].at(0)])
    )
    after_2, _, after_16 = across(deep, "answer_similarity").T
    return Finding(
        [
            Measure("the widest gap by ratio in two blocks", few.max(1), decimals) >= 0.2,
            Measure("that in four", many.max(1), decimals) >= 0.2,
        ],
        [
            Measure("their last block's gap by answer, after 16 examples", after_16, decimals) >= 0.2,
            Measure("that gap after 2 examples, as a share of it", after_2 / abs(after_16).clip(1e-9)) < 0.5,
        ],
        [generalise(shallow), generalise(deep)],
        f"Untrained, the widest gap is {decimals(abs(untrained.max()))}.",
        f"It is in block {blocks(few.argmax(1))} of two, and in block {blocks(many.argmax(1))} of four.",
        runs_of(shallow, deep),
    )


@claim(
    "G13",
    "Replacing the circle head by its mean destroys accuracy.",
    topic="the need for the circle head",
    paper="It falls to chance. Depth 2 suffers from losing any head, which the authors put down to its lack of "
    "capacity. Depth 4 loses under 5% with three key heads and its last layer.",
    departures=f"Accuracy is on unseen tasks and inputs, and with two blocks on matchable queries. {DEEP}",
    to_settle="A two-block model that is short of capacity, as the authors' is.",
    section="Which heads matter?",
)
def ablation(study: Study) -> Finding:
    shallow, deep = study.judged("analysed"), study.judged("deep")
    intact, each = across(shallow, "ablation", "intact"), across(shallow, "ablation", "each")
    layer, head = (across(shallow, "circles", 0, key).astype(int) for key in ("layer", "head"))
    without, least = each[np.arange(len(each)), layer, head], intact - each.max((1, 2))
    whole, kept = (across(deep, "overall_ablation", key) for key in ("intact", "key_heads_only"))
    off_the_ceiling = Measure("their accuracy intact", intact) < 0.99
    return Finding(
        [Measure("two blocks' accuracy without their circle head", without) <= 1 / shallow[0].p + 0.05],
        [
            Measure("what four blocks lose with only three heads and their last layer", whole - kept, points) < 0.05,
            (Measure("what two lose without their least useful head", least, points) >= 0.05).given(off_the_ceiling),
        ],
        [generalise(shallow), generalise(deep)],
        f"Intact, two blocks solve {spread(intact)} and four {spread(whole)}. Chance: {percent(1 / shallow[0].p)}.",
        runs=runs_of(shallow, deep),
    )


@claim(
    "G14",
    "Linear probes cannot read the task (a, b), and barely read the scale factor.",
    topic="the failure of probes to find the task",
    paper="(a, b) at chance on unseen tasks; the one-shot scale factor at 15 to 20%, where chance is 3%.",
    departures=f"Linear discriminants on each block's output at the query, at the best block. {DEEP}",
    section="Does it ever find the rule?",
)
def probes(study: Study) -> Finding:
    shallow, deep = groups = study.judged("analysed"), study.judged("deep")
    a, b, scale, x = (
        np.array([across(models, "probes", target, "true").max(1) for models in groups])  # [depths, seeds]
        for target in ("a", "b", "scale", "x")
    )
    task, chance = np.maximum(a, b), 1 / deep[0].p
    shuffled = [across(models, "probes", "scale", "shuffled").max(1) for models in groups]
    return Finding(
        [
            Measure("the better probe of a or b, in two blocks", task[0]) <= 1 / shallow[0].p + 0.05,
            Measure("that in four", task[1]) <= chance + 0.05,
        ],
        [
            Measure("the probe of the scale factor, at the better depth", scale.max(0)) <= 0.5,
            Measure("the probe of the scale factor, at the worse depth", scale.min(0)) >= 2 * chance,
        ],
        [generalise(shallow), generalise(deep), Measure("the probe of the query's x", x.min(0)) >= 0.9],
        f"With shuffled labels: {spread(shuffled)}. Chance: {percent(chance)}.",
        runs=runs_of(*groups),
    )
