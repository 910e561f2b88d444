"""The user's own code, named as `module:object`."""

import hashlib
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from wplse_sim.errors import suggest


@dataclass(frozen=True)
class Plugin:
    """A reference with the source of the files beside the study that it needs, so that it can travel to any worker."""

    reference: str
    sources: tuple[tuple[str, str, str], ...]  # module name, file name and text
    digest: str  # changes when the code does

    @classmethod
    def find(cls, reference: str, folder: Path) -> "Plugin":
        """Import the reference, from `folder` or else from the installed packages. Raise ValueError if that fails."""
        finder = _Sources(folder=folder)
        try:
            target = _import(reference, finder)
        except (Exception, SystemExit) as error:
            raise ValueError(f"cannot load {reference}: {type(error).__name__}: {error}") from error
        sources = tuple(sorted((name, *found) for name, found in finder.found.items()))
        identity: object = [(name, text) for name, _, text in sources]
        if not sources:
            module = sys.modules[reference.partition(":")[0]]
            version = getattr(sys.modules[module.__name__.partition(".")[0]], "__version__", None)
            identity = version, Path(module.__file__).read_bytes() if getattr(module, "__file__", None) else None  # type: ignore[arg-type]
        plugin = cls(reference, sources, hashlib.sha256(repr(identity).encode()).hexdigest()[:16])
        _loaded[plugin.reference, plugin.digest] = target
        return plugin

    def load(self) -> Any:
        """The object itself."""
        if (self.reference, self.digest) not in _loaded:
            finder = _Sources({name: (file, text) for name, file, text in self.sources})
            _loaded[self.reference, self.digest] = _import(self.reference, finder)
        return _loaded[self.reference, self.digest]


_loaded: dict[tuple[str, str], Any] = {}


class _Sources(MetaPathFinder, Loader):
    """Imports modules from text, and keeps the text of those that it finds in a folder."""

    def __init__(self, found: dict[str, tuple[str, str]] | None = None, folder: Path | None = None) -> None:
        self.found, self.folder = found or {}, folder

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        if self.folder is not None and name not in self.found and (not parent or parent in self.found):
            stem = self.folder.joinpath(*name.split("."))
            for file in (stem.with_suffix(".py"), stem / "__init__.py"):
                if file.is_file():
                    self.found[name] = str(file), importlib.util.decode_source(file.read_bytes())
            # A folder without __init__.py is a package too, unless an installed one has its name.
            installed = getattr(PathFinder.find_spec(name), "origin", None)
            if name not in self.found and any(stem.glob("*.py")) and not installed:
                self.found[name] = str(stem / "__init__.py"), ""
        if name not in self.found:
            return None
        return ModuleSpec(name, self, is_package=self.found[name][0].endswith("__init__.py"))

    def exec_module(self, module: ModuleType) -> None:
        module.__file__, text = self.found[module.__name__]
        exec(compile(text, module.__file__, "exec"), module.__dict__)


def _import(reference: str, finder: _Sources) -> Any:
    """Import afresh and leave no trace, so that an edited file, or another study's of the same name, is never stale."""
    module_name, _, name = reference.partition(":")
    finder.find_spec(module_name.partition(".")[0])
    beside = {path.stem: path.resolve() for path in finder.folder.glob("*.py")} if finder.folder else {}
    # The caller may have imported these files already; their text must still be seen here.
    local = [
        n for n, path in beside.items() if Path(getattr(sys.modules.get(n), "__file__", "") or "").resolve() == path
    ]
    shadowed = {n: sys.modules.pop(n) for n in {*finder.found, *local} if n in sys.modules}
    sys.meta_path.insert(0, finder)
    try:
        module = importlib.import_module(module_name)
    finally:
        sys.meta_path.remove(finder)
        for loaded in finder.found:
            sys.modules.pop(loaded, None)
        sys.modules.update(shadowed)
    if not hasattr(module, name):
        raise AttributeError(f"no {name!r} in {module_name}; {suggest(name, (n for n in dir(module) if n[0] != '_'))}")
    return getattr(module, name)


def asked_for(function: Callable[..., Any], offers: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the offered arguments that the function names in its signature."""
    names = inspect.signature(function).parameters
    return {name: value for name, value in offers.items() if name in names}


def new_regressor(target: Any, params: Mapping[str, Any]) -> Any:
    """An unfitted scikit-learn regressor, from its class or an instance."""
    from sklearn.base import clone

    model: Any = target() if inspect.isclass(target) else clone(target)
    return model.set_params(**params)


@contextmanager
def seeded_globally(rng: np.random.Generator) -> Iterator[None]:
    """Make code that draws from NumPy's global state reproducible, and keep what it does to that state from others."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(rng.integers(2**32, size=4))  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
