"""Blocks of settings whose `kind` selects a class."""

from collections.abc import Mapping
from typing import Annotated, Any, Union

from pydantic import BeforeValidator, Field

from wplse_sim.errors import suggest
from wplse_sim.settings import SettingError, Settings, normal_key


def kinds_of(base: type[Settings]) -> dict[str, type[Settings]]:
    """The subclasses that have a `kind`, at any depth."""
    found = {base.model_fields["kind"].default: base} if "kind" in base.model_fields else {}
    for subclass in base.__subclasses__():
        found |= kinds_of(subclass)
    return found


def one_of(base: type[Settings]) -> Any:
    """The type of a setting that takes any subclass of `base`: as a block with `kind`, or as the kind alone."""
    classes = kinds_of(base)

    def spell(value: Any) -> Any:
        value = {"kind": value} if isinstance(value, str) else value
        if not isinstance(value, Mapping):
            return value
        key = next((key for key in value if normal_key(key) == "kind"), None)
        if key is None:
            raise SettingError(f"is required; {suggest('', classes)}", "kind")
        if normal_key(value[key]) not in classes:
            raise SettingError(f"unknown kind {value[key]!r}; {suggest(value[key], classes)}", "kind")
        return {name: item for name, item in value.items() if name != key} | {"kind": normal_key(value[key])}

    return Annotated[Union[tuple(classes.values())], Field(discriminator="kind"), BeforeValidator(spell)]  # noqa: UP007
