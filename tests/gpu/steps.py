"""What `make test-gpu` runs: steps that take half an hour in all, the most valuable first.

A step writes STEP.json and STEP.log. Run again, it leaves out what passed and resumes what was cut short.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from grokking_book import catalogue, modular
from grokking_book.cli import bench, chapters
from grokking_book.core import InputError, Run
from grokking_book.core.machine.device import choose_device, machine
from grokking_book.core.store import user_runs
from grokking_book.core.store.files import read_json, write_json
from grokking_book.lookup import config_of

HERE = Path(__file__).absolute()
ROOT = HERE.parents[2]
MINUTES = {"tests": 7, "chapters": 6, "bench": 5, "regression": 6, "papers": 5}
STEPS = tuple(MINUTES)
BOOK = (sys.executable, "-m", "grokking_book")

_TINY = {"width": 16, "heads": 2, "depth": 1, "batch": 8, "evaluations": 2, "eval_size": 8, "snapshots": ()}
TINY_REGRESSION = modular.recipes.REGRESSION_P29.set(**_TINY, steps=4)
TINY_PAPER = modular.recipes.PAPER.set(**_TINY, examples=4)


class Part(NamedTuple):
    """A command, and how to read its figures, given what it printed."""

    command: list[str]
    figures: Callable[[str], object] = lambda printed: None
    open_ended: bool = False  # it is meant to be cut short, and shares the time with the others


def training(name: str, device: str, open_ended: bool = False) -> Part:
    def figures(printed: str) -> object:
        folder = user_runs() / config_of(name).key
        with suppress(InputError):  # it may not have got as far as a checkpoint
            run = Run.open(unfinished if (unfinished := folder.with_suffix(".partial")).exists() else folder)
            rate = run.weights_step / run.provenance["seconds"]
            return {**run.summary(), "steps_a_second": rate, "history": run.history} if rate else None
        return None

    return Part([*BOOK, "train", name, "--fresh", "--device", device], figures, open_ended)


def parts(step: str, device: str, out: Path, tiny: bool) -> dict[str, Part]:
    if step == "tests":
        few = ["-k", "both_devices or resumes"] * tiny
        return {"pytest": Part([sys.executable, "-m", "pytest", "-m", "gpu", "-v", *few])}
    if step == "chapters":
        run = [*BOOK, "run", "-p", "device", device, "--out"]
        names = [one.stem for one in chapters.sources() if "device" in chapters.defaults(chapters.read_source(one))]
        shipped = {name: Part([*run, str(out / "chapters"), name]) for name in (["6"] if tiny else names)}
        tuning = Part([*run, str(out / "tuning"), "9", "-p", "scale", "quick", "-p", "fresh", "true"])
        return shipped if tiny or os.environ.get("HF_HUB_OFFLINE") else shipped | {"tuning": tuning}
    if step == "bench":
        return {
            f"{name} {way}": Part([*BOOK, "bench", name, flag, "--device", device, "--json"], json.loads)
            for way, flag in (("eager", "--no-compile"), ("compiled", "--compile"))
            for name in ([f"{HERE}:TINY_PAPER"] if tiny else bench.SHAPES)
        }
    if step == "regression":
        return {"p = 29": training(f"{HERE}:TINY_REGRESSION" if tiny else "modular-regression-p29", device)}
    names = [f"{HERE}:TINY_PAPER"] if tiny else [name for name in catalogue.RECIPES if name.endswith("-paper")]
    return {name: training(name, device, open_ended=True) for name in names}


def attempt(part: Part, seconds: float, log: Path) -> dict[str, object]:
    start = time.monotonic()
    with log.open("a", encoding="utf-8") as file:
        print("$", *part.command, file=file, flush=True)
        process = psutil.Popen(
            part.command,
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=file,
            encoding="utf-8",
        )
        try:
            printed = process.communicate(timeout=seconds)[0]
            state = "failed" if process.returncode else "passed"
        except subprocess.TimeoutExpired:
            for one in (*process.children(recursive=True), process):  # a kernel would keep its share of the GPU
                with suppress(psutil.NoSuchProcess):
                    one.kill()
            printed, state = process.communicate()[0], "out of time"
        file.write(printed)
    figures = part.figures(printed) if state == "passed" or (state != "failed" and "train" in part.command) else None
    if part.open_ended and figures and state == "out of time":
        state = "under way"
    return {"state": state, "seconds": round(time.monotonic() - start, 1), "figures": figures}


def take(step: str, device: str, out: Path, seconds: float, tiny: bool) -> bool:
    """Take a step, and return whether it went well."""
    deadline, path = time.monotonic() + seconds, out / f"{step}.json"
    results = read_json(path)["parts"] if path.exists() else {}
    left = [one for one in parts(step, device, out, tiny).items() if results.get(one[0], {}).get("state") != "passed"]
    for index, (name, part) in enumerate(left):
        allowed = (deadline - time.monotonic()) / (len(left) - index if part.open_ended else 1)
        results[name] = attempt(part, allowed, out / f"{step}.log") if allowed > 0 else {"state": "out of time"}
        write_json(path, {**machine(choose_device(device)), "parts": results}, indent=1)
        print(f"{step}: {name}: {results[name]['state']}", flush=True)
    return all(result["state"] in ("passed", "under way") for result in results.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", help=f"any of {', '.join(STEPS)}; by default all")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--out", type=Path, default=ROOT / "_build" / "gpu", help="the folder for the results")
    parser.add_argument("--seconds", type=float, help="the time for each step, if not its usual one")
    parser.add_argument("--tiny", action="store_true", help="a rehearsal, with little of each step")
    given = parser.parse_args()
    if unknown := set(given.steps) - set(STEPS):
        parser.error(f"there is no step {min(unknown)!r}. Choose from: {', '.join(STEPS)}.")
    try:
        choose_device(given.device)
    except InputError as error:
        parser.error(str(error))
    out = given.out.absolute()
    out.mkdir(parents=True, exist_ok=True)
    os.environ["GROKKING_BOOK_TEST_DEVICE"] = given.device
    os.environ.setdefault("GROKKING_BOOK_CHECKPOINT_SECONDS", "20")  # so that a run that is cut short leaves its speed
    went_well = [
        take(step, given.device, out, given.seconds or 60 * MINUTES[step], given.tiny) for step in given.steps or STEPS
    ]
    print(f"The results are in {out}.")
    sys.exit(0 if all(went_well) else 1)


if __name__ == "__main__":
    main()
