"""The `grokking-book` command. Each subcommand imports what it needs, so that `--help` is instant."""

import signal
import sys

import typer

from ..errors import ChapterError, DivergedError, InputError
from . import book, housekeeping, models, sweeps

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    help="Rerun the book's chapters, and train and query its models.",
)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(book.run)
for command in (
    models.recipes,
    models.train,
    models.show,
    models.predict,
    housekeeping.runs,
    housekeeping.rm,
    sweeps.sweep,
    sweeps.retrain,
    sweeps.ship,
    book.stamp,
    book.claims,
    models.bench,
):
    app.command()(command)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that a sweep still stops its runs
    try:
        app()
    except (InputError, DivergedError, ChapterError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
