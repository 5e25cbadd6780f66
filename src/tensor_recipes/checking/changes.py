"""Which notebooks a change in git can have affected."""

import subprocess
from pathlib import Path

from tensor_recipes.chinese.sidecar import sidecar_of
from tensor_recipes.errors import InputError


def affected(notebooks: list[Path], reference: str) -> list[Path]:
    """Those that differ from `reference`, in either language; all if source, pins or data do."""
    root = Path(_git(notebooks[0].parent, "rev-parse", "--show-toplevel").strip()).resolve()
    try:
        commit = _git(root, "rev-parse", "--verify", "--end-of-options", f"{reference}^{{commit}}")
    except InputError:
        raise InputError(f"--changed: git knows no commit named '{reference}'.") from None
    names = _git(root, "diff", "--name-only", "--no-renames", "-z", commit.strip(), "--")
    names += _git(root, "ls-files", "--others", "--exclude-standard", "-z")
    changed = {root / name for name in names.split("\0") if name}
    folders = {notebook.parent for notebook in notebooks} - {root}
    if any(_affects_all(path, root, folders) for path in changed):
        return notebooks
    inside = [notebook for notebook in notebooks if notebook.is_relative_to(root)]
    return [notebook for notebook in inside if {notebook, sidecar_of(notebook, root)} & changed]


def _affects_all(path: Path, root: Path, notebook_folders: set[Path]) -> bool:
    is_source = path.is_relative_to(root / "src") or path == root / "pyproject.toml"
    is_pins = path.parent == root and any(
        map(path.match, ("requirements*.txt", "constraints*.txt"))
    )
    is_data = path.suffix not in (".ipynb", ".md") and any(
        path.is_relative_to(folder) for folder in {root / "notebooks", *notebook_folders}
    )
    return is_source or is_pins or is_data


def _git(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except FileNotFoundError:
        raise InputError("--changed needs git, which is not installed.") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()
        raise InputError(f"--changed needs a git checkout, and git said: {reason}")
    return done.stdout.decode(errors="surrogateescape")
