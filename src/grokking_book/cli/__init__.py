"""The `grokking-book` command. Each subcommand imports what it needs, so that `--help` is instant."""

import io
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
    book.handout,
    models.bench,
):
    app.command()(command)


def _print_anything() -> None:
    """Files and pipes get UTF-8, where Windows would choose a code page with no φ. A terminal gets what it can show."""
    for stream, errors in ((sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper) and stream.isatty():
            stream.reconfigure(errors="backslashreplace")
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)


def main() -> None:
    _print_anything()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that a sweep still stops its runs
    try:
        app()
    except (InputError, DivergedError, ChapterError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
