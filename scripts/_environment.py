"""The checkout's virtual environment, made on first use. This needs no other package."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def prepare(extra: str = "") -> None:
    """Installs gamecli with one of its extras, unless this pyproject.toml already has been."""
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before pip can check)
        sys.exit("gamecli needs Python 3.11 or newer")
    stamp = VENV / f"installed-{extra}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Setting up {VENV} ...", file=sys.stderr)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    # Where the newest release has no wheel for this platform, an older wheel beats compiling.
    install = ["install", "--quiet", "--disable-pip-version-check", "--prefer-binary", "--editable"]
    if subprocess.call([PYTHON, "-m", "pip", *install, f".[{extra}]" if extra else "."], cwd=ROOT):
        sys.exit("pip could not install gamecli")
    stamp.write_text(wanted)


def run(extra: str, *arguments: str) -> None:
    """Runs the environment's Python with the arguments and the script's own, then exits."""
    prepare(extra)
    process = subprocess.Popen([PYTHON, *arguments, *sys.argv[1:]])
    while True:
        try:
            sys.exit(process.wait())
        except KeyboardInterrupt:  # the child got it too, and says what it has to
            continue
