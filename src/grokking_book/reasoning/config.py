"""The settings of the three reasoning tasks."""

from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.config import MAX_SEED, Shape, TaskConfig, stream

WORLD, SPLIT, EVALUATION, TRACING = range(4)  # independent streams of one data seed
MAX_ENTITIES = 20_000
MAX_INFERENCES = 50_000_000  # that a world can hold; the paper's largest has 20 million


class WorldConfig(TaskConfig):
    """What the tasks share: a world of atomic facts, and a sample of what follows from them."""

    n_entities: int = Field(ge=4, le=MAX_ENTITIES, description="entities in the world")
    phi: float = Field(7.2, gt=0, description="inferred training facts for each ID atomic fact")
    ood_share: float = Field(gt=0, lt=1, description="share of the atomic facts that no training inference uses")
    test_share: float = Field(gt=0, lt=1, description="share of the ID inferences held out as the ID test")
    name_sharing: int = Field(
        0, ge=0, description="give entities two-token names, each token shared by this many; 0 for one token"
    )
    end_token: bool = Field(True, description="close each answer with a token that the loss covers")
    eval_size: int = Field(
        3000, ge=1, le=1_000_000, description="most items evaluated in each split, and 1,000 before the last step"
    )
    data_seed: int = Field(0, ge=0, le=MAX_SEED, description="for the world and its splits")

    def inferences(self) -> int:
        """How many inferred facts the world holds."""
        raise NotImplementedError

    def supply(self) -> tuple[int, int]:
        """The number of ID atomic facts, and of inferences from them that training may use."""
        raise NotImplementedError

    def held_out(self, count: int) -> int:
        """How many of `count` atomic facts are OOD."""
        return round(self.ood_share * count)

    def check_world(self) -> None:
        """Refuse sizes from which no world can be made."""

    def idle(self) -> dict[str, str]:
        return {"curriculum_decay": "there is no curriculum"}

    def _outline(self, entities: int, others: int, words: int) -> tuple[Shape, int]:
        """For facts of at most so many entities and other tokens, and a vocabulary of `words` besides the names."""
        names = 2 * self.n_entities // self.name_sharing if self.name_sharing else self.n_entities
        length = entities * (2 if self.name_sharing else 1) + others + self.end_token - 1
        return Shape(names + words, names + words, length), 2 + self.end_token

    @model_validator(mode="after")
    def _world_exists(self) -> Self:
        if self.name_sharing > (most := int(self.n_entities**0.5)):
            raise ValueError(
                f"name_sharing={self.name_sharing} leaves too few names for {self.n_entities} entities. "
                f"Use at most {most}."
            )
        if self.inferences() > MAX_INFERENCES:
            raise ValueError(
                f"n_entities={self.n_entities} gives {self.inferences():,} inferences, "
                f"and the limit is {MAX_INFERENCES:,}. Use a smaller world."
            )
        self.check_world()
        atomic, pool = self.supply()
        if round(self.phi * atomic) > pool:
            raise ValueError(
                f"phi={self.phi:g} is more than n_entities={self.n_entities} can supply: "
                f"the world has {pool:,} inferences to train on "
                f"and {atomic:,} ID atomic facts. Use at most {100 * pool // atomic / 100:g}."
            )
        if round(self.phi * atomic) < 1:
            raise ValueError(f"phi={self.phi:g} gives no inference to train on. Use at least {1 / atomic:.2g}.")
        return self


class CompositionConfig(WorldConfig):
    """Two hops: from `h r1 → b` and `b r2 → t`, infer `h r1 r2 → t`."""

    kind: ClassVar[str] = "composition"

    n_entities: int = Field(2000, ge=4, le=MAX_ENTITIES, description="entities in the world")
    n_relations: int = Field(200, ge=2, le=2000, description="relations in the world")
    out_degree: int = Field(20, ge=2, description="relations that each entity has")
    ood_share: float = Field(0.05, gt=0, lt=1, description="share of the atomic facts that no training inference uses")
    test_share: float = Field(0.005, gt=0, lt=1, description="share of the ID inferences held out as the ID test")
    identity: bool = Field(False, description="also train on `e → e` for every entity, which the paper does not")

    def inferences(self) -> int:
        return self.n_entities * self.out_degree**2

    def outline(self) -> tuple[Shape, int]:
        return self._outline(entities=2, others=2, words=self.n_relations)

    def check_world(self) -> None:
        if self.out_degree > self.n_relations:
            raise ValueError(f"out_degree={self.out_degree} needs as many relations. Use at most {self.n_relations}.")
        if not 0 < self.held_out(facts := self.n_entities * self.out_degree) < facts:
            raise ValueError(f"ood_share={self.ood_share} leaves no ID or no OOD fact of {facts}. Try 0.1.")

    def graph(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each entity's relations, their tails, and which facts are OOD: [entities, degree]."""
        random, shape = stream(self.data_seed, WORLD), (self.n_entities, self.out_degree)
        orders = (random.permutation(self.n_relations) for _ in range(self.n_entities))
        relations = np.sort([order[: self.out_degree] for order in orders])
        tails = random.randint(self.n_entities, size=shape, dtype=np.int64)
        ood = random.permutation(tails.size).reshape(shape) < self.held_out(tails.size)
        return relations, tails, ood

    def supply(self) -> tuple[int, int]:
        _, tails, ood = self.graph()
        chains = int(((~ood).sum(1)[tails] * ~ood).sum())
        return int((~ood).sum()), chains - round(self.test_share * chains)


class ComparisonConfig(WorldConfig):
    """From `e1 a → v1` and `e2 a → v2`, infer whether v1 is below, equal to or above v2."""

    kind: ClassVar[str] = "comparison"

    n_entities: int = Field(1000, ge=4, le=MAX_ENTITIES, description="entities in the world")
    n_attributes: int = Field(20, ge=2, le=200, description="attributes that each entity has")
    n_values: int = Field(20, ge=2, le=200, description="values that an attribute can take")
    ood_share: float = Field(0.1, gt=0, lt=1, description="share of the atomic facts that no training inference uses")
    test_share: float = Field(0.1, gt=0, lt=1, description="share of the ID inferences held out as the ID test")
    attribute_first: bool = Field(False, description="write an atomic fact `a e → v`, where the paper has `e a → v`")

    def inferences(self) -> int:
        return self.n_attributes * self.n_entities * (self.n_entities - 1)

    def outline(self) -> tuple[Shape, int]:
        others = 6 if isinstance(self, ComplexConfig) else 4
        return self._outline(entities=2, others=others, words=4 * self.n_attributes + self.n_values)

    def check_world(self) -> None:
        if not 2 <= (ood := self.held_out(self.n_entities)) <= self.n_entities - 2:
            raise ValueError(
                f"ood_share={self.ood_share} makes {ood} of n_entities={self.n_entities} OOD, "
                "and each side needs at least 2. Use more entities, or another share."
            )

    def supply(self) -> tuple[int, int]:
        known = self.n_entities - self.held_out(self.n_entities)
        pairs = self.n_attributes * known * (known - 1) // 2
        return self.n_attributes * known, 2 * (pairs - round(self.test_share * pairs))


class ComplexConfig(ComparisonConfig):
    """Comparison in which OOD values are never stated, and must be worked out from comparisons with ID entities."""

    kind: ClassVar[str] = "complex"

    mixed_share: float = Field(0.03, gt=0, le=1, description="share of the ID-OOD comparisons that is trained on")
