"""The configs and the kinds of figure that ship with gamecli."""

from collections.abc import Iterable
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel holds them inside the package, and a checkout beside it.
_CONFIGS = PACKAGE / "configs" if (PACKAGE / "configs").is_dir() else PACKAGE.parent / "configs"


def by_name(paths: Iterable[Path]) -> dict[str, Path]:
    """Files by their stems, with f2 before f10."""
    ordered = sorted(paths, key=lambda p: (p.stem.rstrip("0123456789"), len(p.stem), p.stem))
    return {path.stem: path for path in ordered}


def bundled_configs() -> dict[str, Path]:
    return by_name(_CONFIGS.glob("*.yaml"))


def figure_kinds(command: str) -> list[str]:
    """Of `run` or `sweep`. Each is a file, whose name is known without importing matplotlib."""
    return list(by_name((PACKAGE / "figures" / f"of_{command}s").glob("[a-z]*.py")))
