"""Run the commands of docs/gallery.md, and keep a small copy of each image that the page shows."""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parents[1] / "docs"

# A still image is shrunk to at most this many pixels across.
MAX_WIDTH = 1100

# A still image is shrunk to at most this many pixels from top to bottom.
MAX_HEIGHT = MAX_WIDTH * 2 // 3


def run_commands(page: str, folder: Path) -> None:
    """Run, in this folder, each command that a Markdown page shows as `$ gamecli ...`.

    The configs that the page shows are first saved there, under the names in their first lines.
    """
    for text, name in re.findall(r"^```yaml\n(# (\S+)\n.*?)^```", page, re.MULTILINE | re.DOTALL):
        (folder / name).write_text(text, "utf-8")
    # A backslash at the end of a line continues a command on the next.
    joined_lines = page.replace("\\\n", "")
    for command in re.findall(r"^\$ (gamecli .*)$", joined_lines, re.MULTILINE):
        subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=folder, check=True)


def save_small_copy(source: Path, target: Path) -> None:
    """Save an image at the gallery's size and in 256 colours, or copy it unchanged if a GIF."""
    if source.suffix == ".gif":
        target.write_bytes(source.read_bytes())
        return
    with Image.open(source) as image:
        image.thumbnail((MAX_WIDTH, MAX_HEIGHT), Image.Resampling.LANCZOS)
        quantised = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
        quantised.save(target, optimize=True)


def main() -> None:
    """Redraw every image that docs/gallery.md shows, and store it in docs/images."""
    page = (DOCS / "gallery.md").read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder:
        run_commands(page, Path(folder))
        for name in re.findall(r"\(images/(.+?)\)", page):
            # The page's images/a-b.png is the figure b.png in the output folder a.
            source = Path(folder, name.replace("-", "/", 1))
            save_small_copy(source, DOCS / "images" / name)


if __name__ == "__main__":
    main()
