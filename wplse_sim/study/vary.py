"""Cross the values under `vary` into one block of settings per combination."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from wplse_sim.records.manifest import label
from wplse_sim.settings import SettingError, normal_key, shorten
from wplse_sim.study.document import Block, merge, place_of


@dataclass(frozen=True)
class Variant:
    """One combination."""

    name: str | None
    labels: dict[str, str]
    settings: Block


class Entry:
    """An item of `scenarios` or `methods`, on top of the defaults."""

    def __init__(self, own: Any, defaults: Block) -> None:
        if not isinstance(own, Block):
            raise SettingError(f"must be a block of key: value settings, got {shorten(own)}")
        self._own, self.settings = own, merge(defaults, own)
        name = self.settings.pop(self.settings.find("name"), None)
        if name is not None and not (isinstance(name, str | int | float) and 0 < len(label(name).strip()) <= 200):
            raise SettingError(f"must be a text of 1 to 200 characters, got {shorten(name)}", "name")
        self.name = None if name is None else label(name).strip()
        vary = self.settings.pop(self.settings.find("vary"), None) or Block()
        if not isinstance(vary, Block):
            raise SettingError("must be a block such as {n: [50, 100]}", "vary")
        own_vary = own.get(own.find("vary")) or ()
        # A value that the entry sets for itself wins over values that only the defaults vary.
        kept = [key for key in vary if key in own_vary or lookup(own, _spelt(key)) is None]
        self.options = {_spelt(key): list(_options(vary, key)) for key in kept}

    def sets(self, setting: str) -> bool:
        """Whether the entry itself gives or varies a setting."""
        return lookup(self._own, setting) is not None or setting in self.options

    def __len__(self) -> int:
        return min(math.prod(map(len, self.options.values())), 2**62)

    def __iter__(self) -> Iterator[Variant]:
        for combination in product(*self.options.values()):
            settings = self.settings
            for setting, (_, value, place) in sorted(zip(self.options, combination, strict=True)):
                for key in reversed(setting.split(".")):
                    value, inner = Block(), value
                    value.put(key, inner, place)
                settings = merge(settings, value)
            yield Variant(
                self.name, {key: text for key, (text, _, _) in zip(self.options, combination, strict=True)}, settings
            )


def _spelt(setting: str) -> str:
    first, dot, rest = setting.partition(".")
    return normal_key(first) + dot + (rest if normal_key(first) == "params" else normal_key(rest))


def _options(vary: Block, key: str) -> Iterator[tuple[str, Any, str]]:
    """The label, the value and the place of each value of a varied setting."""
    values = vary[key]
    if not isinstance(values, list | Block) or not values or key.count(".") > 5:
        raise SettingError(f"must be a list of values, or a block of label: value, got {shorten(values)}", "vary", key)
    seen = set()
    for position, value in values.items() if isinstance(values, Block) else enumerate(values):
        text = position if isinstance(position, str) else label(value)
        if text in seen:
            raise SettingError(f"{shorten(value)} is listed twice", "vary", key, position)
        seen.add(text)
        yield text, value, place_of(vary, (key, position))


def lookup(settings: Any, setting: str) -> Any:
    """The value of a dotted setting, or None."""
    for key in setting.split("."):
        settings = settings.get(settings.find(key)) if isinstance(settings, Block) else None
    return settings
