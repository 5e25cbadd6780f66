"""Runs the code in the README and in book/, and holds it to the output shown after it."""

import json
import re
import shlex
import subprocess
import sys
from itertools import pairwise

import pytest
from markdown_it import MarkdownIt
from planting import ROOT, run

from tensor_recipes.cli import _parser
from tensor_recipes.recipes import joined, read_recipe

PAGES = [
    *sorted(ROOT.glob("README*.md")),
    *sorted(ROOT.glob("book/*.md")),
    *sorted(ROOT.glob("notebooks/*/*.md")),
]
# One process for a page, so that its blocks share their names and no framework loads into pytest.
RUNNER = """
import contextlib, io, json, sys
names, printed = {"__name__": "__main__"}, []
for block in json.load(sys.stdin):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(block, names)
    printed.append(output.getvalue())
with open("printed.json", "w") as file:
    json.dump(printed, file)
"""


def blocks(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [(token.info, token.content) for token in tokens if token.type == "fence"]


def pages_with(language):
    found = [page for page in PAGES if language in dict(blocks(page))]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pages_with("python")
def test_python_blocks_print_what_the_page_shows(page, tmp_path):
    examples = [
        (source, following if language == "text" else None)
        for (kind, source), (language, following) in pairwise([*blocks(page), ("", "")])
        if kind == "python"
    ]
    done = subprocess.run(
        [sys.executable, "-c", RUNNER],
        input=json.dumps([source for source, _ in examples]),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    printed = json.loads((tmp_path / "printed.json").read_text())
    for (_, shown), output in zip(examples, printed, strict=True):
        assert shown is None or output.rstrip() == shown.rstrip()


@pages_with("console")
def test_commands_print_what_the_page_shows(page, tmp_path):
    for session in (content for language, content in blocks(page) if language == "console"):
        for exchange in re.split(r"^\$ ", session.replace("\\\n", ""), flags=re.M)[1:]:
            command, _, shown = exchange.partition("\n")
            program, *arguments = shlex.split(command)
            assert program == "tensor-recipes"
            done = run(*arguments, cwd=tmp_path)
            assert (done.stdout + done.stderr).rstrip() == shown.rstrip()


@pages_with("sh")
def test_set_up_commands_name_real_targets_options_and_files(page):
    """These install or serve, so they are parsed and not run."""
    makefile, project = (ROOT / "Makefile").read_text(), (ROOT / "pyproject.toml").read_text()
    for line in "".join(text for language, text in blocks(page) if language == "sh").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["make"]:
            assert f"\n{words[1]}:" in makefile
        if "tensor-recipes" in words:
            _parser().parse_args(words[words.index("tensor-recipes") + 1 :])
        for extra in re.findall(r"\.\[(\w+)\]", line):
            assert f"\n{extra} = [" in project
        for path in re.findall(r"\b(?:notebooks|benchmarks|scripts)/[\w./-]+", line):
            assert (ROOT / path).exists()


@pytest.mark.parametrize("name", ["README.md", "README.zh.md"])
def test_the_readme_links_to_files_that_exist(name):
    links = re.findall(r"\]\(([^)#:]+)[)#]", (ROOT / name).read_text(encoding="utf-8"))
    assert len(links) > 4
    assert [link for link in links if not (ROOT / link).exists()] == []


def test_the_readme_picture_is_the_recipes():
    recipe = read_recipe(ROOT / "notebooks/cross-framework-pooling/same-is-not-padding-1.ipynb")
    drawn = [
        joined(output["data"].get("image/svg+xml", ""))
        for cell in recipe.code_cells.values()
        for output in cell["outputs"]
        if "data" in output
    ]
    assert (ROOT / "book/_static/same-windows.svg").read_text(encoding="utf-8") in drawn
