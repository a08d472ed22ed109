"""Read the YAML that people type, as they meant it."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml

from .core.store.files import read_text
from .errors import InputError

MAX_NODES = 100_000  # with every alias written out
# What could well be one number: 1,500 or 12,500 or 20,000, and 0,3 or 1,5. Neither 2,4 nor 64,128 is likely to be.
THOUSANDS = re.compile(r"[1-9],\d{3}|[1-9]\d,500|[1-9]\d{0,2}(,\d{3})*,0\d\d")
DECIMAL = re.compile(r"0,\d*[1-9]\d*|\d,5")
# The keys whose values are names, which stay as they are written: a folder may be called 1.10 or 000500.
NAMES = {
    "recipe",
    "from",
    "run",
    "checkpoint",
    "checkpoints",
    "model",
    "revision",
    "treebank",
    "tasks",
    "account",
    "save_to",
}


class Ambiguous(list[Any]):
    """A list such as [1,500], some of whose commas could be part of a number."""

    text: str
    joined: list[Any]  # the other reading


class _Loader(yaml.SafeLoader):
    """YAML 1.2's scalars (`1e-3` is a number, `010` is ten, `no` is text), and no repeated keys."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_document(self, node: yaml.Node) -> Any:
        nodes = [node]
        for one in nodes:  # aliases of aliases can make a few lines stand for billions of values
            if isinstance(one, yaml.CollectionNode):
                nodes += [value for _, value in one.value] if isinstance(one, yaml.MappingNode) else one.value
            if len(nodes) > MAX_NODES:
                raise _refusal(node, f"with any aliases written out, it has over {MAX_NODES:,} values")
        return self.construct_object(node, deep=True)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError):  # PyYAML trusts a tag, as in `!!int abc`
            raise _refusal(node, f"the value cannot be read as {node.tag.rpartition(':')[2]}") from None

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refusal(key, "a key must be a name")
            if key.value.isdigit() and node.flow_style:
                raise _refusal(key, f"{key.value} is not a name. Write numbers without commas, and lists in brackets")
            if key.value in seen:
                raise _refusal(key, f"the key {key.value!r} is repeated")
            seen.add(key.value)
        self.flatten_mapping(node)
        for key, value in node.value:
            for item in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if key.value in NAMES and item.tag.endswith((":int", ":float")):
                    item.tag = self.DEFAULT_SCALAR_TAG
        return {key.value: self.construct_object(value, deep=True) for key, value in node.value}

    def construct_list(self, node: yaml.SequenceNode) -> list[Any]:
        values, start = self.construct_sequence(node, deep=True), node.start_mark
        text = (start.buffer or "")[start.pointer : node.end_mark.pointer]
        if not re.fullmatch(r"\[[\d.,\s]*\]", text):
            return values
        words = [word.strip(",") for word in text.strip("[]").split()]
        joined = [_as_one_number(word) for word in words if word]
        if set(joined) <= set(words):
            return values
        ambiguous = Ambiguous(values)
        ambiguous.text, ambiguous.joined = text, _load(f"[{', '.join(joined).replace(',', ', ')}]")
        return ambiguous


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|None|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?\d+(_\d+)*",
    "float": r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda loader, node: int(node.value))
_Loader.add_constructor("tag:yaml.org,2002:seq", _Loader.construct_list)


def _refusal(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _as_one_number(word: str) -> str:
    if DECIMAL.fullmatch(word):
        return word.replace(",", ".")
    return word.replace(",", "") if THOUSANDS.fullmatch(word) else word


def _load(text: str) -> Any:
    try:
        return yaml.load(re.sub(r"[^\S\t\r\n]", " ", text), _Loader)  # an email or a page may have no-break spaces
    except RecursionError:
        raise yaml.MarkedYAMLError(problem="its lists or sections are nested too deeply") from None


def parse_value(text: str) -> Any:
    """A value from the command line: `false`, `None`, `1e-3`, `[1,4]` and `"1.10"` as such, all else as text."""
    try:
        value = _load(text)
    except (yaml.YAMLError, ValueError):
        return text
    is_quoted = text.startswith(("'", '"'))
    return value if is_quoted or text in ("None", "null") or isinstance(value, int | float | list) else text


def parse_values(given: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    """Values from the command line, by name. Text stays as it is where the usual value is text too."""
    return {
        name: parse_value(value) if isinstance(value, str) and not isinstance(usual.get(name), str) else value
        for name, value in given.items()
    }


def read_mapping(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        values = _load(text)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} should hold lines of the form 'name: value'.")
    return values


def refuse_ambiguous(values: Mapping[str, Any], check: Callable[[dict[str, Any]], object]) -> None:
    """Refuse a list such as [0,3], if its setting could take [0.3] too.

    `check` is given that one change, and raises an InputError if the setting could not.
    """
    for name, value in values.items():
        if not isinstance(value, Ambiguous):
            continue
        try:
            check({name: value.joined})
        except InputError:
            continue
        raise InputError(
            f"{name}: {value.text:.60} could be {value!s:.60} or {value.joined!s:.60}. "
            "Write a number without commas, or put a space after each comma of a list."
        )
