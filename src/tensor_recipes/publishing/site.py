"""`tensor-recipes build`: Jupyter Book, with warnings as errors."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import yaml

from tensor_recipes.chinese.faults import book_faults
from tensor_recipes.chinese.pages import has_chinese_edition
from tensor_recipes.chinese.site_words import chinese_words, shown_settings
from tensor_recipes.errors import InputError
from tensor_recipes.recipes import book_root

# Sphinx writes this into every site, so it marks a folder that a new build may replace.
_SITE_MARKER = ".buildinfo"
# Sphinx makes millions of nodes that stay, and would spend much of its time collecting garbage.
_JUPYTER_BOOK = (
    "import gc; gc.set_threshold(200_000, 50, 50); from jupyter_book.cli.main import main; main()"
)


def build(out: Path, english_only: bool = False) -> bool:
    """Build into `out`. A failed build leaves the site that was there."""
    _require_replaceable(out)
    root = book_root()
    both = has_chinese_edition(root) and not english_only
    if both and (faults := list(book_faults(root))):
        advice = "Run `tensor-recipes chinese`. Until then, --english-only builds the rest."
        print(*faults, advice, sep="\n", file=sys.stderr)
        return False
    print("Building the site from the stored outputs…")
    with tempfile.TemporaryDirectory(prefix="tensor-recipes-") as work, ExitStack() as running:
        builds = []
        for language in ("en", "zh") if both else ("en",):
            command = _command(root, Path(work, language), both)
            builds.append(
                running.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            )
            running.callback(builds[-1].kill)  # If we are interrupted.
        codes = [process.wait() for process in builds]
        if any(codes):
            return False
        site = Path(work, "en/_build/html")
        if both:
            Path(work, "zh/_build/html").rename(site / "zh")
        elif (out / "zh" / _SITE_MARKER).is_file():
            shutil.rmtree(out / "zh")  # An earlier build's, which would now go stale.
        _install(site, out)
    return True


def _command(root: Path, work: Path, both_editions: bool) -> list[str]:
    """For the edition that the folder `work` is named after."""
    config = yaml.safe_load((root / "_config.yml").read_bytes())
    if both_editions:
        config["sphinx"]["config"]["html_context"] = {"both_editions": True}
    if work.name == "zh":
        config["sphinx"]["config"]["language"] = "zh_CN"
        words = chinese_words(root)
        for holder, name in shown_settings(config):
            holder[name] = words[holder[name]]
    work.mkdir()
    (work / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
    options = ["--config", str(work / "_config.yml"), "--path-output", str(work)]
    options += ["--warningiserror", "--keep-going", "--quiet"]
    return [sys.executable, "-c", _JUPYTER_BOOK, "build", str(root), *options]


def _install(site: Path, out: Path) -> None:
    """Replace the site's own files and folders. What lies beside them, such as .git, stays."""
    for entry in site.iterdir():
        old = out / entry.name
        if old.is_dir() and not old.is_symlink():
            shutil.rmtree(old)
        else:
            old.unlink(missing_ok=True)
        shutil.move(entry, old)


def _require_replaceable(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"Cannot build into {out}: {error.strerror}.") from error
    if any(out.iterdir()) and not (out / _SITE_MARKER).is_file():
        raise InputError(
            f"{out} holds files that are not a built site. Name a new or empty folder."
        )
