"""The settings of the two tasks that are trained here."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ..core.config import MAX_SEED, TaskConfig

FAMILIES = ("linear", "sparse", "leaky ReLU", "quadratic")


class RegressionConfig(TaskConfig):
    """A mixture of regressions. The defaults are the paper's."""

    kind = "regression"

    mixture: Literal["disjoint", "overlapping", "families", "dense"] = Field(
        "disjoint",
        description="disjoint bases, overlapping ones in two groups, four families of functions, or one dense basis "
        "under every label",
    )
    n_bases: int = Field(4, ge=2, le=16, description="bases in the mixture")
    rank: int = Field(
        4,
        ge=1,
        le=16,
        description="coordinates in a basis; `n_bases` times as many in all if disjoint or dense, else four times",
    )
    examples: int = Field(20, ge=2, le=256, description="examples in a sequence")
    noise: float = Field(0.1, ge=0.001, le=10, description="standard deviation of the noise on y")
    repeat_x: bool = Field(False, description="let each y token also hold its x")
    hint: float = Field(0, ge=0, le=1, description="share of training sequences whose weights are all positive")
    openers: float = Field(
        0, ge=0, le=1, description="share of training sequences that open with one input on each basis in turn"
    )
    hint_until: float = Field(0.6, gt=0, le=1, description="share of the run after which there are no hints or openers")
    eval_size: int = Field(
        250, ge=12, le=2000, description="test sequences for each basis; decodability uses at most 100"
    )
    data_seed: int = Field(0, ge=0, le=MAX_SEED, description="for the overlapping bases and the test sequences")

    @property
    def dimensions(self) -> int:
        return self.rank * (self.n_bases if self.mixture in ("disjoint", "dense") else 4)

    @property
    def taught(self) -> bool:
        return bool(self.hint or self.openers)

    def idle(self) -> dict[str, str]:
        untaught = dict.fromkeys(("hint_until", "curriculum_decay"), "hint=0 and openers=0")
        return ({} if self.taught else untaught) | {"tied": "a regression has no token embedding"}

    def evaluation_bytes(self) -> int:
        return self.eval_size * self.n_bases * self.examples * self.dimensions * 4

    @model_validator(mode="after")
    def _bases_fit(self) -> Self:
        if self.mixture == "families" and self.n_bases != len(FAMILIES):
            raise ValueError(f"mixture=families has four families, so n_bases={self.n_bases} should be 4.")
        if self.mixture == "overlapping" and (self.n_bases % 2 or self.n_bases < 4 or self.rank < 3):
            raise ValueError(
                f"mixture=overlapping needs an even n_bases from 4 and a rank from 3, not {self.n_bases} and "
                f"{self.rank}."
            )
        if self.openers and self.examples <= self.n_bases:
            raise ValueError(f"Openers take {self.n_bases} examples, so examples={self.examples} leaves no others.")
        return self


class BitwiseConfig(TaskConfig):
    """The six bitwise operators and Null, for a small model to learn from nothing."""

    kind = "bitwise"

    shots: int = Field(4, ge=1, le=16, description="examples before the last query")
    eval_size: int = Field(100, ge=12, le=2000, description="test prompts for each operator")
    data_seed: int = Field(0, ge=0, le=MAX_SEED, description="for the test prompts")

    def idle(self) -> dict[str, str]:
        return {"curriculum_decay": "there is no curriculum"}
