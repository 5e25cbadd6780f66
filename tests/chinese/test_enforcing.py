"""Neither `check` nor the build lets a translation go stale."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

from planting import ROOT, run

from tensor_recipes.checking.changes import affected
from tensor_recipes.checking.prose import unsupported_quotes
from tensor_recipes.checking.raised import accidental_errors
from tensor_recipes.checking.rules import broken_rules, read_valid
from tensor_recipes.chinese.faults import book_faults
from tensor_recipes.chinese.sidecar import Entry, key_of, write_sidecar
from tensor_recipes.cli import main
from tensor_recipes.recipes import notebooks_in, read_recipe


def test_the_whole_book_is_translated():
    assert list(book_faults(ROOT)) == []


def test_check_names_the_passage_and_the_command(clone):
    done = run("check", clone, "--json", "result.json")
    assert done.returncode == 1
    [recipe] = json.loads(Path("result.json").read_bytes())["recipes"]
    messages = "\n".join(problem["message"] for problem in recipe["problems"])
    assert "run `tensor-recipes chinese`, then edit zh/notebooks/sums/page.md" in messages
    assert '("Adding") is new or has changed' in messages


def test_a_notebook_outside_the_book_needs_no_translation(clone):
    assert broken_rules(read_valid(clone.rename(Path("mine.ipynb").resolve()))) == []


def test_a_changed_sidecar_counts_as_a_change_of_its_recipe(clone):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "First"]):
        subprocess.run(["git", *command], check=True, capture_output=True)
    assert affected([clone], "HEAD") == []
    write_sidecar(Path("zh/notebooks/sums/page.md"), [Entry(key_of("Adding"), "Adding", "加法")])
    assert affected([clone], "HEAD") == [clone]


def test_the_build_refuses_missing_chinese_and_a_sidecar_without_a_page(clone, capsys):
    write_sidecar(Path("zh/notebooks/sums/gone.md"), [Entry(key_of("Gone"), "Gone", "没了")])
    assert main(["build", "--out", "site"]) == 1
    errors = capsys.readouterr().err
    for file in ("zh/notebooks/sums/page.md: passage", "zh/site.md: passage", "gone.md: no page"):
        assert file in errors
    assert list(Path("site").iterdir()) == []


def test_the_wheel_alone_gives_chinese_notebooks_that_pass_the_rules_on_prose(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    # With -S, nothing but the standard library and the wheel can be imported.
    command = [
        sys.executable,
        "-S",
        "-m",
        "tensor_recipes",
        "notebooks",
        "mine",
        "--language",
        "zh",
    ]
    subprocess.run(command, cwd=tmp_path, env={"PYTHONPATH": "site"}, check=True)
    copies = [read_recipe(path) for path in notebooks_in(tmp_path / "mine")]
    assert len(copies) == len(list(notebooks_in(ROOT / "notebooks")))
    assert [copy.path for copy in copies if copy.description.isascii()] == []
    rules = (unsupported_quotes, accidental_errors)
    assert [(copy.path, found) for copy in copies for rule in rules for found in rule(copy)] == []
