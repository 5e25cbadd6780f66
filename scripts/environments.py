"""Makes the virtual environments that the Makefile uses, and skips those that are up to date.

It runs before anything is installed, on whatever `python3` is, so it needs only Python 3.7.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STAMP = ".installed"
MEGENGINE_KERNEL = "tensor-recipes-megengine"
FRAMEWORK_PYTHONS = ("3.11", "3.12")  # MindSpore and NumPy 1.26 have no wheels for 3.13.
ALL_PYTHONS = (*FRAMEWORK_PYTHONS, "3.13", "3.14")
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
# The pip that Python 3.10 and 3.11 bring is much slower on two hundred packages.
PIP = "pip==26.3.1"
# Packages' own tests and hundreds of models: a quarter of the code, and hardly ever imported.
NOT_PRECOMPILED = r"site-packages.*[/\\](tests|transformers[/\\]models)[/\\]"


class SetupError(Exception):
    pass


def read(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8")


@dataclass(frozen=True)
class Environment:
    folder: str
    pythons: tuple[str, ...]
    install: str
    size: str
    installer: str = ""

    @property
    def python(self) -> Path:
        return ROOT / self.folder / SCRIPTS / "python"

    @property
    def fingerprint(self) -> str:
        """Changes with what is installed, and with the checkout's place, which scripts store."""
        files = [word for word in self.install.split() if word.endswith(".txt")]
        content = "".join(map(read, files))
        if "-e ." in self.install + content:
            content += read("pyproject.toml")
        return hashlib.sha256(f"{ROOT}{self.install}{content}".encode()).hexdigest()


ENVIRONMENTS = {
    "book": Environment(".venv-book", ALL_PYTHONS, "-c constraints.txt -e .[book]", "0.3 GB"),
    "main": Environment(
        ".venv", FRAMEWORK_PYTHONS, "-c constraints.txt -r requirements.txt", "6 GB or more", PIP
    ),
    "megengine": Environment(
        ".venv-megengine",
        ("3.10",),
        "-c constraints-megengine.txt -r requirements-megengine.txt",
        "2 GB",
        PIP,
    ),
    "newest": Environment(
        ".venv-newest",
        FRAMEWORK_PYTHONS,
        # MindSpore needs NumPy 1, beside which TensorFlow 2.22 crashes on its first array.
        "--upgrade -e .[torch] torch torchvision mindspore tensorflow!=2.22.* keras apache-tvm "
        "huggingface-hub onnxruntime onnxscript transformers numpy<2",
        "10 GB",
    ),
    "uv": Environment(".venv-uv", ALL_PYTHONS, "uv==0.13.15", "0.1 GB"),
}


def output_of(*command: str | Path) -> str:
    """What a command prints; nothing if it is missing or fails, as an idle pyenv shim does."""
    try:
        done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return done.stdout.strip()


def version_of(python: str | Path) -> str:
    return output_of(python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])")


def candidates(versions: tuple[str, ...]) -> Iterator[str | Path]:
    yield sys.executable
    for version in versions:
        yield f"python{version}"
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        yield from sorted(pyenv.glob(f"versions/{version}.*/bin/python"))
        yield from output_of("uv", "python", "find", version).splitlines()


def create(environment: Environment, this_python: bool) -> None:
    folder = ROOT / environment.folder
    shutil.rmtree(folder, ignore_errors=True)
    for python in [sys.executable] if this_python else candidates(environment.pythons):
        if version_of(python) in environment.pythons:
            if subprocess.run([str(python), "-m", "venv", str(folder)], check=False).returncode:
                shutil.rmtree(folder, ignore_errors=True)
                raise SetupError(
                    f"{python} cannot make a virtual environment. On Debian or Ubuntu, run: "
                    f"sudo apt install python{version_of(python)}-venv"
                )
            return
    if not this_python and shutil.which("micromamba"):
        packages = [f"python={environment.pythons[0]}", "pip"]
        command = ["micromamba", "create", "-y", "-p", str(folder), "-c", "conda-forge", *packages]
        if subprocess.run(command, check=False).returncode == 0:
            return
    wanted = environment.pythons[0]
    raise wrong_python(
        environment, f"Install one (`uv python install {wanted}` or `pyenv install {wanted}`)."
    )


def wrong_python(environment: Environment, remedy: str) -> SetupError:
    *older, newest = environment.pythons
    wanted = f"{', '.join(older)} or {newest}" if older else newest
    found = version_of(sys.executable)
    return SetupError(f"{environment.folder} needs Python {wanted}, and this is {found}. {remedy}")


def prepare(environment: Environment, this_python: bool) -> None:
    present = version_of(environment.python)
    usable = present == version_of(sys.executable) if this_python else bool(present)
    if this_python and version_of(sys.executable) not in environment.pythons:
        raise wrong_python(environment, "Name another with PYTHON=, or leave PYTHON= out.")
    stamp = ROOT / environment.folder / STAMP
    current = stamp.is_file() and stamp.read_text() == environment.fingerprint
    if usable and current and "--upgrade" not in environment.install:
        return
    print(f"==> Setting up {environment.folder} ({environment.size}, a few minutes)", flush=True)
    moved = str(ROOT) not in output_of(environment.python.with_name("pip"), "--version")
    if not usable or moved:
        create(environment, this_python)
    pip = [str(environment.python), "-m", "pip", "install", "--no-compile"]
    for packages in filter(None, (environment.installer, environment.install)):
        if subprocess.run([*pip, *packages.split()], cwd=ROOT, check=False).returncode:
            raise SetupError(f"pip could not fill {environment.folder}; its reason is above.")
    # pip would compile on one core. Some packages ship files that are not meant to compile.
    options = ["-qq", "-j0", "-x", NOT_PRECOMPILED]
    output_of(environment.python, "-m", "compileall", *options, ROOT / environment.folder)
    stamp.write_text(environment.fingerprint)


def register_megengine(host: Environment) -> None:
    """Make MegEngine's kernel known to one environment's Jupyter, and to nothing outside it."""
    folder = ROOT / host.folder / "share" / "jupyter" / "kernels" / MEGENGINE_KERNEL
    folder.mkdir(parents=True, exist_ok=True)
    launch = ["-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel = {
        "argv": [str(ENVIRONMENTS["megengine"].python), *launch],
        "display_name": "Python 3.10 (MegEngine)",
        "language": "python",
    }
    (folder / "kernel.json").write_text(json.dumps(kernel, indent=1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", choices=["book", "main", "newest", "uv"])
    parser.add_argument("kernel", nargs="?", choices=["megengine"])
    parser.add_argument("--this-python", action="store_true", help="look for no other interpreter")
    options = parser.parse_args()
    with ThreadPoolExecutor() as beside:
        kernel = options.kernel and beside.submit(prepare, ENVIRONMENTS[options.kernel], False)
        try:
            prepare(ENVIRONMENTS[options.host], options.this_python)
        except SetupError as error:
            print(error, file=sys.stderr)
            return 2
    if kernel:
        try:
            kernel.result()
            register_megengine(ENVIRONMENTS[options.host])
        except SetupError as error:
            print(f"{error}\nUntil then, the MegEngine recipes are skipped.", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
