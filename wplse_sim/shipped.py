"""Where the shipped studies are."""

from pathlib import Path


def shipped_config(name: str) -> Path:
    """A file of configs/: inside the package when that came from a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    return (package if (package / "configs").is_dir() else package.parent) / "configs" / name
