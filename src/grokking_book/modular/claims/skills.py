"""Claims about the algorithm and the parts that carry it out."""

import numpy as np

from ...core.book.claims import Finding, claims_of, final
from ...core.book.phrases import decimals, number, percent, spread
from ..study import Study
from .common import SMALL, TAUGHT, across, generalise, runs_of, unseen

claim = claims_of("04_skill_decomposition", departures=SMALL)
DEEP = f"{TAUGHT} {SMALL}"


def _blocks(layers: np.ndarray) -> str:
    """Where something is, over the seeds: '2', or '3 or 4'."""
    return " or ".join(number(layer + 1) for layer in np.unique(layers))


@claim(
    "G6",
    "A two-block model does ratio matching; a four-block model moves on to regression.",
    paper="Depth 2 stays near the ratio-matching oracle at 31 shots. Depth 4 is right on nearly every query by 13.",
    criteria=[
        "at its last shot the shallow model solves 90% of matchable queries, and is within ten points of chance on "
        "the rest; by nine shots the deep model solves 75% of those, and 30 points more than two blocks taught alike",
        "at two shots the deep model is within ten points of chance on unmatchable queries",
    ],
    departures="Averages over unseen tasks, with unseen inputs for the shallow model and seen ones for the deep. "
    f"{DEEP}",
    section="Which skills does each model have?",
)
def algorithmic_shift(study: Study) -> Finding:
    shallow, deep, twin = (study.subjects(role) for role in ("analysed", "deep", "twin"))
    solved, rest = unseen(shallow, "matchable")[:, -1], unseen(shallow, "unmatchable")[:, -1]
    beyond, behind = (across(models, "shots", "ood_train", "unmatchable")[:, :10] for models in (deep, twin))
    undirected, chance = study.seeded("undirected"), 1 / deep[0].p
    matches_only = ((solved >= 0.9) & (rest <= 1 / shallow[0].p + 0.1)).all()
    return Finding(
        f"The shallow model solves {spread(solved)} of the matchable queries and {spread(rest)} of the rest, where "
        f"chance is {percent(1 / shallow[0].p)}. The deep one solves {spread(beyond[:, 2])} of the unmatchable queries "
        f"at 2 shots and {spread(beyond[:, -1])} at {beyond.shape[1] - 1}, where chance is {percent(chance)}.",
        f"Two blocks taught alike solve {spread(behind[:, -1])}, and four blocks without the directions "
        f"{spread(final(undirected, 'ood_train/unmatchable'))}.",
        [
            matches_only & (beyond[:, -1] >= 0.75) & (beyond[:, -1] >= behind[:, -1] + 0.3),
            beyond[:, 2] <= chance + 0.1,
        ],
        runs_of(shallow, deep, twin),
        controls=undirected,
    )


@claim(
    "G10",
    "Early heads look one and two tokens back; later heads look sparsely at earlier examples.",
    paper="So at depth 2. At depth 4 the local head is in layer 2, and layer 4 is diffuse.",
    criteria=[
        "the shallow model generalises; its first layer has heads with half their weight one and two tokens back, "
        "and its last a head with half on earlier examples, at under half the largest entropy",
        "the deep model's most local head is in layer 2",
        "the deep model's last layer has the highest entropy",
    ],
    departures=f"Weights are averaged over sequences; a head may be local at only one of x, y and z. {DEEP}",
    section="Where the heads look",
)
def attention(study: Study) -> Finding:
    shallow, deep = study.subjects("analysed"), study.subjects("deep")
    one, two = (across(shallow, "attention", key)[:, 0].max(1) for key in ("one_back", "two_back"))
    earlier, entropy = (across(shallow, "attention", key)[:, -1] for key in ("earlier", "entropy"))
    sparse = np.where(entropy < 0.5, earlier, 0).max(1)
    local = np.maximum(across(deep, "attention", "one_back"), across(deep, "attention", "two_back")).max(2).argmax(1)
    diffuse = across(deep, "attention", "entropy").mean(2).argmax(1)
    untrained = across([shallow[0].at(0)], "attention", "one_back")[0, 0].max()
    return Finding(
        f"The shallow model's best heads put {spread(one)} of their weight one token back, {spread(two)} two back and "
        f"{spread(sparse)} on earlier examples. The deep model is most local in layer {_blocks(local)}, and most "
        f"diffuse in layer {_blocks(diffuse)}.",
        f"Untrained, the best head puts {percent(untrained)} one token back.",
        [
            generalise(shallow) and min(*one, *two, *sparse) >= 0.5,
            (local == 1).all(),
            (diffuse == deep[0].model.config.layers - 1).all(),
        ],
        runs_of(shallow, deep),
    )


@claim(
    "G11",
    "Some neurons fire on lines x = ky, and between them they cover every k.",
    paper="At depth 4, layer 1 selects values of x and layer 3 fires on lines.",
    criteria=[
        "the deep model generalises, and in some layer its ratio neurons cover 90% of the lines",
        "a tenth of its first layer's neurons depend mostly on x",
        "ratio neurons are commonest in layer 3",
    ],
    departures=f"A neuron's kind is whatever explains over half of its variance; ours are SwiGLU, not ReLU. {DEEP}",
    section="What the neurons compute",
)
def neurons(study: Study) -> Finding:
    deep = study.subjects("deep")
    coverage, by_x = across(deep, "neurons", "coverage").max(1), across(deep, "neurons", "x")[:, 0]
    commonest = across(deep, "neurons", "ratio").argmax(1)
    return Finding(
        f"Ratio neurons cover {spread(coverage)} of the lines, and are commonest in layer {_blocks(commonest)}. "
        f"In the first layer, {spread(by_x)} of the neurons depend mostly on x.",
        f"Untrained, they cover {percent(across([deep[0].at(0)], 'neurons', 'coverage').max())} of the lines.",
        [generalise(deep) and (coverage >= 0.9).all(), (by_x >= 0.1).all(), (commonest == 2).all()],
        runs_of(deep),
    )


@claim(
    "G12",
    "Queries with the same ratio y/x have similar block outputs.",
    paper="Block 1 at depth 2 and block 3 at depth 4, in a figure that we know only at second hand.",
    criteria=[
        "both models generalise, and in some block the cosine is 0.2 higher within a ratio than between ratios",
        "that gap is widest in the shallow model's block 1",
        "and in the deep model's block 3",
    ],
    departures=f"Read at the y token. {DEEP}",
    section="Queries on one line look alike",
)
def similarity(study: Study) -> Finding:
    shallow, deep = study.subjects("analysed"), study.subjects("deep")
    few, many, untrained = (
        across(models, "similarity", "same") - across(models, "similarity", "different")
        for models in (shallow, deep, [shallow[0].at(0)])
    )
    return Finding(
        f"The widest gap is {spread(few.max(1), decimals)} in the shallow model, in block {_blocks(few.argmax(1))}, "
        f"and {spread(many.max(1), decimals)} in the deep one, in block {_blocks(many.argmax(1))}.",
        f"Untrained, it is {decimals(abs(untrained.max()))}.",
        [
            generalise([*shallow, *deep]) and min(*few.max(1), *many.max(1)) >= 0.2,
            (few.argmax(1) == 0).all(),
            (many.argmax(1) == 2).all(),
        ],
        runs_of(shallow, deep),
    )


@claim(
    "G13",
    "Replacing the circle head by its mean destroys accuracy.",
    paper="It falls to chance. Depth 2 suffers from losing any head; "
    "depth 4 loses under 5% with three key heads and its last layer.",
    criteria=[
        "the shallow model generalises, and falls to within five points of chance without its circle head",
        "it loses five points without any one head",
        "the deep model loses under five points with only three heads and its last layer",
    ],
    departures=f"Accuracy is on matchable queries of unseen tasks and inputs. {DEEP}",
    section="Which heads matter?",
)
def ablation(study: Study) -> Finding:
    shallow, deep = study.subjects("analysed"), study.subjects("deep")
    intact, each = across(shallow, "ablation", "intact"), across(shallow, "ablation", "each")
    layer, head = (across(shallow, "circles", 0, key).astype(int) for key in ("layer", "head"))
    without, mildest = each[np.arange(len(each)), layer, head], each.max((1, 2))
    whole, kept = across(deep, "ablation", "intact"), across(deep, "ablation", "key_heads_only")
    return Finding(
        f"Without its circle head, the shallow model falls from {spread(intact)} to {spread(without)}, where chance is "
        f"{percent(1 / shallow[0].p)}. The deep model solves {spread(whole)} intact, and {spread(kept)} with only its "
        "key heads and its last layer.",
        f"Without the head that matters least, the shallow model solves {spread(mildest)}.",
        [
            generalise(shallow) and (without <= 1 / shallow[0].p + 0.05).all(),
            (mildest <= intact - 0.05).all(),
            (kept > whole - 0.05).all(),
        ],
        runs_of(shallow, deep),
    )


@claim(
    "G14",
    "Linear probes cannot read the task (a, b), and barely read the scale factor.",
    paper="(a, b) at chance on unseen tasks; the one-shot scale factor at 15 to 20%, where chance is 3%.",
    criteria=[
        "the model generalises and a probe reads x at 90%, yet a and b stay within five points of chance",
        "the scale factor is read at between twice chance and 50%",
    ],
    departures=f"Linear discriminants on each block's output, at the best block. {SMALL}",
    section="Does it ever find the rule?",
)
def probes(study: Study) -> Finding:
    models = study.subjects("analysed")
    a, b, scale, x = (across(models, "probes", target, "true").max(1) for target in ("a", "b", "scale", "x"))
    chance = 1 / models[0].p
    return Finding(
        f"Probes read a on {spread(a)} of the prompts, b on {spread(b)} and the scale factor on {spread(scale)}, "
        f"where chance is {percent(chance)}.",
        f"They read x on {spread(x)}, and shuffled scale factors on "
        f"{spread(across(models, 'probes', 'scale', 'shuffled').max(1))}.",
        [
            generalise(models) and (x >= 0.9).all() and max(*a, *b) <= chance + 0.05,
            ((scale >= 2 * chance) & (scale <= 0.5)).all(),
        ],
        runs_of(models),
    )
