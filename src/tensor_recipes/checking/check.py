"""`tensor-recipes check`: is everything that these notebooks show still true here?"""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from tensor_recipes.checking import report
from tensor_recipes.checking.changes import affected
from tensor_recipes.checking.environment import unmet_needs
from tensor_recipes.checking.findings import OUTPUT_DIFFERS, Problem, Verdict
from tensor_recipes.checking.nbval_run import Run
from tensor_recipes.checking.outputs import OutputChange, differences
from tensor_recipes.checking.rules import broken_rules, read_valid
from tensor_recipes.checking.workers import run_all
from tensor_recipes.errors import InputError, skips_fail
from tensor_recipes.recipes import Recipe, book_root, find_notebooks


def check(
    paths: Sequence[Path], *, changed: str | None, json_file: Path | None, timeout: float
) -> bool:
    notebooks = find_notebooks(paths or [book_root() / "notebooks"])
    if json_file:
        _require_writable(json_file)
    if changed is not None:
        notebooks = affected(notebooks, changed)
        if not notebooks:
            print(f"No notebook has changed since {changed}.")
    recipes = [read_valid(path) for path in notebooks]
    verdicts = {r.path: Verdict(r.path, broken_rules(r), unmet_needs(r)) for r in recipes}

    runnable = [recipe for recipe in recipes if not verdicts[recipe.path].needs]
    with closing(run_all(runnable, timeout, fork=True)) as runs:
        for done, (recipe, run) in enumerate(runs, 1):
            verdict = verdicts[recipe.path]
            verdict.problems += stale_outputs(recipe, run)
            verdict.problems += [run.failure] if run.failure else []
            print(f"[{done}/{len(runnable)}] {report.shown_path(recipe.path)}: {verdict.status}")

    for recipe in recipes:
        for problem in verdicts[recipe.path].problems:
            print("\n" + report.describe(recipe, problem))
    summary = report.summary(recipes, list(verdicts.values()))
    skip_fails = skips_fail() and any(verdict.needs for verdict in verdicts.values())
    if skip_fails:
        print("\nCI is set, so a skipped notebook fails the check.")
    print("\n" + report.as_text(summary))
    if json_file:
        json_file.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    return not skip_fails and not any(verdict.problems for verdict in verdicts.values())


def stale_outputs(recipe: Recipe, run: Run) -> Iterator[Problem]:
    for number, fresh in run.outputs.items():
        found = list(differences(recipe.code_cells[number]["outputs"], fresh))
        for difference in found:
            where = _save_pictures(difference, f"{recipe.path.stem}-cell-{number}-")
            yield Problem(number, difference.message + where, OUTPUT_DIFFERS)
        if number in run.rejected and not found:
            yield Problem(number, run.rejected[number], OUTPUT_DIFFERS)


def _save_pictures(difference: OutputChange, prefix: str) -> str:
    pictures = {"old": difference.stored, "new": difference.fresh}
    if not any(pictures.values()):
        return ""
    folder, lines = Path(tempfile.mkdtemp(prefix=f"tensor-recipes-{prefix}")), ""
    for name, picture in pictures.items():
        if picture:
            file = folder / (name + picture.suffix)
            file.write_bytes(picture.content)
            lines += f"\n{name}: {file}"
    return lines


def _require_writable(file: Path) -> None:
    """Found out now, and not after minutes of running."""
    if file.suffix == ".ipynb":
        raise InputError(f"--json would overwrite the notebook {file}; name a .json file.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        file.open("a").close()
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from error
