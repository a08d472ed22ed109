"""The reasoning experiments, in the shapes that the chapters and claims use."""

from typing import Any

from ..core import study
from ..core.config import RunConfig
from ..core.store import Run
from ..errors import InputError
from .experiments import EXPERIMENTS, SETTINGS, Parameters, adamw_steps


class Study(study.Study):
    """The reasoning runs behind a chapter. The keywords are the chapter's parameters."""

    title, experiments, parameters, settings = "Implicit reasoning", EXPERIMENTS, Parameters, SETTINGS
    replaceable = ("composition", "comparison")
    given: Parameters

    def __init__(self, *roles: str, train: bool = True, **parameters: Any) -> None:
        super().__init__(*roles, train=train, **parameters)
        for name in EXPERIMENTS:
            if not roles and name not in self.models:
                self.configs(name)  # so that a bad line is refused at once

    def _check_own(self, config: RunConfig) -> None:
        super()._check_own(config)
        if config.flat()["name_sharing"]:
            raise InputError("The chapter traces names of one token, so `run` needs name_sharing=0.")

    def changes_for(self, role: str) -> dict[str, Any]:
        changes = super().changes_for(role)
        if role == "adamw" and "steps" in changes:
            changes["steps"] = adamw_steps(self.models["composition"], changes["steps"])
        return changes

    def line(self, role: str, setting: str) -> dict[float, Run]:
        """A role's run for the first seed, and its neighbours along one setting, in rising order."""
        configs = self.configs(f"{role} {setting}")
        return dict(zip(configs, self.runs(seeds[0] for seeds in configs.values()), strict=True))

    def trend(self, role: str, setting: str) -> dict[float, list[Run]]:
        """The same, with every seed at each point."""
        return self.series(f"{role} {setting}")

    def ask(self, chapter: int) -> None:
        for role in ("composition", "comparison"):
            self.seeded(role, weights=chapter == 7)
        for name in EXPERIMENTS if chapter == 6 else ():
            if name in ("shared", "unshared"):
                self.seeded(name)
            elif name in self.models:
                self.single(name, weights=name in ("composition", "names"))
            else:
                self.series(name)
