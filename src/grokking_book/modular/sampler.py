"""Drawing the tasks and inputs of a batch from the training split, as a curriculum stage asks."""

import torch
from torch import Generator, Tensor

from .arithmetic import by_logarithm, line_of
from .config import Stage


def weighted(weights: Tensor, rows: int, count: int, generator: Generator) -> Tensor:
    """Indices [rows, count], drawn with replacement in proportion to weights [N] or [rows, N]."""
    # Inverse-CDF sampling, since torch.multinomial makes the host wait for its checks.
    cumulative = weights.expand(rows, -1).cumsum(1)
    levels = torch.rand(rows, count, generator=generator, device=weights.device) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, levels, right=True).clamp(max=weights.shape[-1] - 1)


class Sampler:
    """Gives indices into the training tasks and the training inputs [m, 2], on one device."""

    def __init__(self, n_tasks: int, inputs: Tensor, p: int, device: torch.device | str = "cpu") -> None:
        x, y = inputs.T
        lines = line_of(inputs, p).clamp(max=p)  # the origin counts as on x = 0
        names, sizes = lines.unique(return_counts=True)
        self.p, self.device, self.has_vertical = p, device, bool((lines == p).any())
        self.n_tasks, self.lines = n_tasks, lines.to(device)
        self.radius = torch.where(x > 0, x, torch.where(y > 0, y, p)).float().to(device)
        self.powers, self.line_names = by_logarithm(p).to(device), names.to(device)
        self.by_line = lines.argsort(stable=True).to(device)
        self.line_sizes, self.line_starts = sizes.to(device), (sizes.cumsum(0) - sizes).to(device)

    def _random(self, generator: Generator, *shape: int) -> Tensor:
        return torch.rand(shape, generator=generator, device=self.device)

    def _integers(self, generator: Generator, count: int, *shape: int) -> Tensor:
        return torch.randint(count, shape, generator=generator, device=self.device)

    def _shuffled(self, rows: int, length: int, count: int, generator: Generator) -> Tensor:
        """[rows, length] of the numbers below `count`, with none repeated until they run out."""
        return self._random(generator, rows, count).argsort(1)[:, torch.arange(length, device=self.device) % count]

    def tasks(self, size: int, generator: Generator) -> Tensor:
        """Tasks [size]. Every task appears equally often, as nearly as `size` allows."""
        return self._shuffled(1, size, self.n_tasks, generator)[0]

    def inputs(self, rows: int, length: int, stage: Stage, generator: Generator) -> Tensor:
        """Inputs [rows, length]."""
        if stage.lines or stage.skew:
            usual = self._on_lines(rows, length, stage, generator)
        else:
            usual = self._uniform(rows, length, generator)
        if stage.walk or stage.window:
            taught = self._on(self.neighbours(rows, length, stage, generator), stage.skew, generator)
        elif stage.apart:
            taught = self._apart(rows, length, generator)
        else:
            return usual
        return torch.where(self._review(rows, stage)[:, None], usual, taught)

    def neighbours(self, rows: int, length: int, stage: Stage, generator: Generator) -> Tensor:
        """Lines [rows, length] a few steps apart, where a step multiplies y/x by the logarithms' base."""
        stray = self._random(generator, rows, length) < stage.strays
        # A walk takes one step at each example that is no stray.
        steps = (~stray).cumsum(1) if stage.walk else self._shuffled(rows, length, stage.window, generator)
        start = self._integers(generator, self.p - 1, rows, 1)
        near = self.powers[(start + steps) % (self.p - 1)]
        anywhere = self._integers(generator, self.p + 1, rows, length)
        return torch.where(stray, anywhere, near)

    def _on(self, lines: Tensor, skew: float, generator: Generator) -> Tensor:
        """An input on each of some lines or, if a line has no training input, on the next that has."""
        which = torch.searchsorted(self.line_names, lines.flatten()).clamp(max=len(self.line_names) - 1)
        places = torch.arange(self.p, device=self.device)
        members = self.by_line[(self.line_starts[which, None] + places).clamp(max=len(self.by_line) - 1)]
        weights = self.radius[members] ** -skew * (places < self.line_sizes[which, None])
        return members.gather(1, weighted(weights, len(which), 1, generator)).view_as(lines)

    def _review(self, rows: int, stage: Stage) -> Tensor:
        """Which sequences keep up the earlier skill. Without them, a model trades it for memorised tasks."""
        return torch.arange(rows, device=self.device) < stage.review * rows

    def _uniform(self, rows: int, length: int, generator: Generator) -> Tensor:
        return self._integers(generator, len(self.lines), rows, length)

    def _on_lines(self, rows: int, length: int, stage: Stage, generator: Generator) -> Tensor:
        """Few lines and small numbers, so that most queries are simple multiples."""
        weights = self.radius**-stage.skew  # the radius is x, or y where x = 0
        if stage.lines:
            chosen = self.lines[self._uniform(rows, stage.lines, generator)]  # [rows, lines]
            vertical = self._random(generator, rows) < stage.vertical * self.has_vertical
            chosen[:, 0] = torch.where(vertical, self.p, chosen[:, 0])  # line p is x = 0
            weights = weights * (chosen[..., None] == self.lines).any(1)  # zero off them
        return weighted(weights, rows, length, generator)

    def _apart(self, rows: int, length: int, generator: Generator) -> Tensor:
        """Each input on a line of its own, until the lines run out, so that ratio matching earns nothing."""
        line = self._shuffled(rows, length, len(self.line_sizes), generator)
        place = (self._random(generator, rows, length) * self.line_sizes[line]).long()
        return self.by_line[self.line_starts[line] + place]
