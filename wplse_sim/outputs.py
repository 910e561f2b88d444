"""An output folder that never loses what it did not write itself."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from wplse_sim.errors import InputError, RunError

LEDGER = ".wplse.json"

Content = str | bytes | Iterator[bytes]


def write_atomically(path: Path, content: Content) -> None:
    """The file appears whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            content = content.encode() if isinstance(content, str) else content
            file.writelines([content] if isinstance(content, bytes) else content)
        partial.replace(path)
    except OSError as error:
        if os.path.lexists(partial):
            partial.unlink()
        raise RunError(
            f"cannot write {path}: {error.strerror}. What was finished is kept; run again to go on"
        ) from error


def plain(text: str) -> str:
    """One line, without characters that would steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def file_name(text: str) -> str:
    """A safe file name that resembles the text."""
    text = text.encode(sys.getfilesystemencoding(), "replace").decode(sys.getfilesystemencoding())
    name = re.sub(r"[^\w-]+", "_", text).strip("_-")[:50] or "unnamed"
    return name + "_" * bool(re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", name, re.IGNORECASE))


class OutputFolder:
    """A ledger in the folder names its owner and the files written there. Only those are replaced or removed."""

    def __init__(self, path: Path, owner: str) -> None:
        self.path, self.owner = path, owner
        self.files: set[str] = set()
        if (path / LEDGER).exists():
            try:
                ledger = json.loads((path / LEDGER).read_bytes())
                found, names = ledger["owner"], ledger["files"]
                self.files = {name for name in names if (path / name).resolve().is_relative_to(path.resolve())}
            except (ValueError, KeyError, TypeError):
                raise InputError(f"{path / LEDGER} is damaged; choose another folder with --out") from None
            if found != owner:
                raise InputError(
                    f"{path} holds the results of {found}, not of {owner}; choose another folder with --out"
                )

    @classmethod
    @contextmanager
    def open(cls, path: Path, owner: str) -> Iterator["OutputFolder"]:
        """Create the folder and hold its lock."""
        from filelock import FileLock, Timeout

        lock = FileLock(path / ".wplse.lock", timeout=0)
        try:
            path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(f"another run is using {path}; wait for it, or choose another folder with --out") from None
        except OSError as error:
            raise InputError(f"cannot use {path} as the output folder: {error.strerror}") from None
        try:
            yield cls(path, owner)
        finally:
            lock.release()

    def require_free(self, names: Iterable[str]) -> None:
        """Refuse if writing these would replace a file of the user's."""
        for name in names:
            if name not in self.files and os.path.lexists(self.path / name):
                raise InputError(f"{self.path / name} was not written by wplse; move it, or choose another folder")

    def write(self, contents: Mapping[str, Content]) -> None:
        """Write files, named relative to the folder."""
        self.require_free(contents)
        self._keep(self.files | set(contents))
        for name, content in contents.items():
            write_atomically(self.path / name, content)

    def remove(self, names: Iterable[str]) -> None:
        """Remove those of the files that were written here."""
        outdated = self.files & set(names)
        for name in outdated:
            (self.path / name).unlink(missing_ok=True)
        self._keep(self.files - outdated)

    def _keep(self, files: set[str]) -> None:
        if files != self.files:
            ledger = json.dumps({"owner": self.owner, "files": sorted(files)}, indent=1) + "\n"
            write_atomically(self.path / LEDGER, ledger)
            self.files = files
