"""Runs the commands of docs/gallery.md, and keeps a small copy of each image that it shows."""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parents[1] / "docs"
WIDTH = 1100

page = (DOCS / "gallery.md").read_text("utf-8")
with tempfile.TemporaryDirectory() as scratch:
    for command in re.findall(r"^\$ (gamecli .*)$", page.replace("\\\n", ""), re.MULTILINE):
        subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=scratch, check=True)
    # images/a-b.png is the figure b.png of the folder a.
    for name in re.findall(r"\(images/(.+?)\)", page):
        source, target = Path(scratch, name.replace("-", "/", 1)), DOCS / "images" / name
        if source.suffix == ".gif":
            target.write_bytes(source.read_bytes())
            continue
        with Image.open(source) as image:
            image.thumbnail((WIDTH, WIDTH * 2 // 3), Image.Resampling.LANCZOS)
            image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
                target, optimize=True
            )
