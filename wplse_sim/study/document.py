"""A study file as plain mappings and lists that remember their line numbers."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from wplse_sim.errors import InputError
from wplse_sim.settings import normal_key, shorten

MAX_BYTES = 1_000_000
MAX_DEPTH = 30
MAX_VALUES = 500_000

Keys = Sequence[str | int]
_TEXT_KEYS = ("name", "label", "caption", "description")
_KIND_KEYS = {"design": "kind", "errors": "kind", "tuning": "rule"}


class Block(dict[str, Any]):
    """A mapping, with `file:line` for each key."""

    def __init__(self, items: Mapping[str, Any] | None = None) -> None:
        super().__init__(items or {})
        self.places: dict[str, str] = dict(getattr(items, "places", {}))

    def find(self, key: str) -> str:
        """The key as it is spelt here."""
        return key if key in self else next((own for own in self if normal_key(own) == normal_key(key)), key)

    def put(self, key: str, value: Any, place: str | None) -> None:
        """Set a value and its place."""
        self[key] = value
        if place:
            self.places[key] = place


class Items(list[Any]):
    """A list, with `file:line` for each item."""

    places: Sequence[str] = ()


def place_of(document: Any, keys: Keys) -> str:
    """`file:line` of the deepest of the keys that exists; empty for a study given as a dict."""
    place = ""
    for key in keys:
        if isinstance(document, Block) and (own := document.find(str(key))) in document:
            place, document = document.places.get(own, place), document[own]
        elif isinstance(document, Items) and isinstance(key, int) and key < len(document.places):
            place, document = document.places[key], document[key]
    return place


def located(place: str, keys: Keys, message: str) -> InputError:
    """An error such as `study.yaml:14: scenarios[2].design.rho: must be less than 1, got 1.2`."""
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key[:60]}" for key in keys).lstrip(".")
    return InputError(": ".join(part for part in (place, path, message) if part))


def merge(base: Block, over: Block) -> Block:
    """`over` on top of `base`. Blocks merge key by key, unless they are of different kinds; the rest is replaced."""
    merged = Block(base)
    for key, value in over.items():
        own = merged.find(key) if base.find(key) in base else key
        below, kind = merged.get(own), _KIND_KEYS.get(normal_key(key))
        if value is None and own in merged:
            continue
        if kind and isinstance(below, str | int | float) and isinstance(value, Block):
            below = Block({kind: below} if isinstance(below, str) else {"value": below})
        if kind == "rule" and isinstance(below, Block) and isinstance(value, str):
            value = Block({kind: value})
        if isinstance(below, Block) and isinstance(value, Block):
            old, new = (block.get(block.find("kind")) for block in (below, value))
            if kind != "kind" or new is None or normal_key(old) == normal_key(new):
                value = Block(below) if not value else _replace_or_merge(normal_key(key), below, value)
        merged.put(own, value, over.places.get(key))
    return merged


def _replace_or_merge(key: str, below: Block, value: Block) -> Block:
    if key != "vary":
        return merge(below, value)
    merged = Block(below)  # A setting's labelled values are replaced whole.
    for setting, values in value.items():
        merged.put(merged.find(setting), values, value.places.get(setting))
    return merged


def from_python(value: Any, depth: int = 0) -> Any:
    """A study given as a dict, in the form that `read` returns."""
    if depth > MAX_DEPTH:
        raise InputError(f"the study nests deeper than {MAX_DEPTH} levels")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return Block({str(key): from_python(item, depth + 1) for key, item in value.items()})
    if isinstance(value, list | tuple | range):
        return Items(from_python(item, depth + 1) for item in value)
    if isinstance(value, Path):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(
        f"a study holds only numbers, text, lists and dicts, got {shorten(value)}; name code module:object"
    )


def read(path: Path) -> Block:
    """Read a YAML file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: a study file may have at most {MAX_BYTES:,} bytes")
    try:
        document = _Loader(content, path).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        began = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        hint = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        hint += "; the file has no-break spaces, which must be plain ones" * ("\u00a0".encode() in content)
        raise InputError(
            f"{path}:{mark.line + 1 if mark else 1}: not valid YAML: {error.problem}{began}{hint}"
        ) from None
    except yaml.reader.ReaderError as error:
        line = content[: error.position].count(b"\n") + 1
        raise InputError(f"{path}:{line}: cannot read this as text ({error.reason}); save the file as UTF-8") from None
    if not isinstance(document, Block):
        raise InputError(
            f"{path}: expected settings such as `scenarios:` and `methods:`; `wplse init` writes a starter"
        )
    return document


class _Loader(yaml.SafeLoader):
    """Reads numbers and truth values as YAML 1.2 does: `5e-1` is a number, `010` is ten, and `no` is text."""

    def __init__(self, content: bytes, path: Path) -> None:
        super().__init__(content)
        self.path, self.depth, self.values = path, 0, 0

    def document(self) -> Any:
        node = self.get_single_node()
        return node and self.convert(node, 0)

    def place(self, node: Any) -> str:
        return f"{self.path}:{node.start_mark.line + 1}"

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise InputError(f"{self.place(self.peek_event())}: nests deeper than {MAX_DEPTH} levels")  # type: ignore[no-untyped-call, unused-ignore]
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def convert(self, node: yaml.Node, depth: int, as_text: bool = False) -> Any:
        self.values += 1
        if depth > MAX_DEPTH or self.values > MAX_VALUES:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise InputError(f"{self.place(node)}: with its aliases written out, the file has more than {limits}")
        if not re.fullmatch(r"tag:yaml.org,2002:[a-z]+", node.tag):
            raise InputError(f"{self.place(node)}: the tag {node.tag[:80]} is not allowed")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style or (as_text and node.value) else _scalar(node.value)
        if isinstance(node, yaml.SequenceNode):
            items = Items(self.convert(child, depth + 1) for child in node.value)
            items.places = [self.place(child) for child in node.value]
            return items
        block, inherited = Block(), []
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{self.place(key)}: a key must be plain text")
            if key.value in block:
                raise InputError(
                    f"{self.place(key)}: {key.value!r} is given twice (first at {block.places[key.value]})"
                )
            value = self.convert(child, depth + 1, normal_key(key.value) in _TEXT_KEYS)
            if key.value != "<<":
                block.put(key.value, value, self.place(key))
            elif all(isinstance(item, Block) for item in (value if isinstance(value, list) else [value])):
                inherited += value if isinstance(value, list) else [value]
            else:
                raise InputError(f"{self.place(key)}: only blocks of settings can be merged with <<")
        for other in inherited:
            for name in other:
                if block.find(name) not in block:
                    block.put(name, other[name], other.places[name])
        return block


def _scalar(text: str) -> Any:
    words = {"": None, "~": None, "null": None, "true": True, "false": False, ".inf": np.inf, "-.inf": -np.inf}
    if text.lower() in words:
        return words[text.lower()]
    if re.fullmatch(r"[-+]?[0-9](_?[0-9]){0,40}", text):
        return int(text)
    is_float = len(text) < 100 and re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text)
    return float(text) if is_float else text
