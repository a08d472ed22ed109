"""Which runs answer the paper's questions, at a scale and with a reader's changes."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from ..core import study
from ..core.claims import Claim, Result
from ..core.config import RunConfig
from ..core.store import Run
from ..errors import InputError
from .plans import PLANS, most_tasks
from .subject import Subject

SETTINGS = ("p", "n_tasks", "alpha", "depth", "steps", "task_rule")
# What makes each role what it is, and so is kept whatever the reader changes.
DEFINING = {
    "deep": {"depth"},
    "sums": {"depth"},
    "shallow_cell": {"depth"},
    "transient": {"depth", "n_tasks"},
    "memoriser": {"n_tasks"},
    "plain": set(SETTINGS) - {"steps"},
}
NAMES = {
    "everyday": "shallow",
    "twin": "shallow",
    "analysed": "shallow",
    "memoriser": "few tasks",
    "plain": "no curriculum",
    "sums": "taught sums",
}
Line = dict[int, list[Run]]  # the seeds' runs at each task count


class Parameters(study.Parameters):
    """What a reader can set. None keeps the scale's own value."""

    p: int | None = None
    n_tasks: int | None = None
    alpha: float | None = None
    depth: int | None = None
    steps: int | None = None
    task_rule: Literal["random", "rectangle"] | None = None
    task_counts: tuple[int, ...] | None = Field(None, min_length=1, max_length=100)
    alphas: tuple[float, ...] | None = Field(None, min_length=1, max_length=100)
    depths: tuple[int, ...] | None = Field(None, min_length=1, max_length=100)
    checkpoint: str = ""

    _listed = field_validator("task_counts", "alphas", "depths", mode="before")(study.listed)


class Study(study.Study):
    """The modular runs behind a chapter. The keywords are the chapter's parameters."""

    given: Parameters
    settings, defining = SETTINGS, DEFINING

    def __init__(self, *roles: str, train: bool = True, **parameters: Any) -> None:
        given = Parameters.parse(parameters)
        self.plan = PLANS[given.scale]
        super().__init__(given, self.plan.models, roles, train)
        self.checkpoint = Subject.of_checkpoint(given.checkpoint, given.device) if given.checkpoint else None
        if self.checkpoint and (self.changes or given.fresh):
            raise InputError(
                f"A checkpoint is already trained, so {next(iter(self.changes), 'fresh')} cannot apply. Leave one out."
            )
        self._subjects: dict[str, list[Subject]] = {}
        self.alphas = sorted(set(given.alphas or self.plan.alphas))
        self.depths = sorted(set(given.depths or self.plan.depths))
        if "cell" in roles:
            self._grid_configs("cell")
            self._depth_configs()

    def subjects(self, role: str) -> list[Subject]:
        """A role's models, one for each seed; the controls have one seed. A checkpoint replaces them all."""
        if self.checkpoint:
            return [self.checkpoint]
        if role not in self._subjects:
            control = role in ("memoriser", "plain", "sums")
            runs = [self.single(role, weights=True)] if control else self.seeded(role, weights=True)
            self._subjects[role] = [Subject(NAMES.get(role, role), run, self.given.device) for run in runs]
        return self._subjects[role]

    def compared(self, *roles: str) -> list[Subject]:
        """The first seed's model for each role, or the checkpoint alone."""
        return [self.checkpoint] if self.checkpoint else [self.subjects(role)[0] for role in roles]

    def introduce(self, subjects: Sequence[Subject]) -> str:
        """A sentence on whose results follow, and on what data."""
        model = f"depth {subjects[0].model.config.layers}, $p = {subjects[0].p}$"
        if self.checkpoint:
            return f"This is your checkpoint ({model}) on random tasks and inputs, any of which it may have seen."
        return f"Each coloured line is one seed of our model ({model}), on tasks and inputs that it never saw."

    def _counts(self, base: RunConfig, usual: Sequence[int]) -> list[int]:
        """The reader's task counts, else the usual ones that leave a fifth of the tasks unseen."""
        return sorted(set(self.given.task_counts or [n for n in usual if n <= most_tasks(base)] or [4]))

    def _grid_configs(self, role: str) -> dict[tuple[int, float], list[RunConfig]]:
        cell = self.config(role)
        repeated = [(n, alpha) for depth, n, alpha in self.plan.repeated if depth == cell.model.depth]
        return {
            (n, alpha): [
                cell.set(n_tasks=n, alpha=alpha, seed=seed)
                for seed in (self.seeds if self.given.n_seeds or (n, alpha) in repeated else self.seeds[:1])
            ]
            for n in self._counts(cell, self.plan.task_counts)
            for alpha in self.alphas
        }

    def _depth_configs(self) -> dict[tuple[int, int], list[RunConfig]]:
        cell = self.config("cell")
        return {
            (depth, n): [cell.set(depth=depth, n_tasks=n, alpha=self.alphas[-1])]
            for depth in self.depths
            for n in self._counts(cell, self.plan.depth_counts)
        }

    def grid(self, role: str = "cell") -> dict[tuple[int, float], list[Run]]:
        """A phase diagram's runs, by (task count, alpha)."""
        return self._table(self._grid_configs(role))

    def line(self, role: str = "cell") -> Line:
        """The diagram's row at the largest alpha."""
        return {n: runs for (n, alpha), runs in self.grid(role).items() if alpha == self.alphas[-1]}

    def depth_lines(self) -> dict[int, Line]:
        table = self._table(self._depth_configs())
        return {depth: {n: runs for (d, n), runs in table.items() if d == depth} for depth in self.depths}

    def _line_of(self, base: RunConfig) -> Line:
        counts = [n for n in self.plan.task_counts if n <= most_tasks(base)]
        return self._table({n: [base.set(n_tasks=n)] for n in counts})

    def modulus_lines(self) -> dict[int, Line]:
        """The two-block diagram's top row, at each modulus."""
        cell = self.config("shallow_cell").set(alpha=self.alphas[-1])
        lines = {p: self._line_of(cell.set(p=p)) for p in self.plan.moduli if p != cell.flat()["p"]}
        return dict(sorted((lines | {cell.flat()["p"]: self.line("shallow_cell")}).items()))

    def plain_line(self) -> Line:
        """A row trained with no curriculum."""
        return self._line_of(self.config("plain"))

    def transient(self) -> Run:
        """A deep model on few tasks, trained long past its best step."""
        return self.single("transient")

    def judge(self, claims: Iterable[Claim[Self]]) -> list[Result]:
        if self.checkpoint:
            reason = "A checkpoint does not record what it was trained on, so no claim is judged on it."
            return [claim.unjudged(reason) for claim in claims]
        return super().judge(claims)
