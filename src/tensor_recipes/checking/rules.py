"""The rules that a stored notebook must keep, checked without running it."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
import yaml
from nbval.plugin import find_comment_markers, find_metadata_tags

from tensor_recipes.checking.alt_text import outdated_alt_text, pictures_without_alt_text
from tensor_recipes.checking.asserts import asserts_that_cannot_fail, is_assertion
from tensor_recipes.checking.code import nodes, parsed
from tensor_recipes.checking.environment import kernel_for
from tensor_recipes.checking.findings import Problem
from tensor_recipes.checking.first_screen import helpers_never_called, needs_left_out
from tensor_recipes.checking.local_paths import local_paths
from tensor_recipes.checking.outputs import text_of
from tensor_recipes.checking.prose import unsupported_quotes
from tensor_recipes.checking.raised import accidental_errors, errors_without_a_heading
from tensor_recipes.checking.references import outdated_reference
from tensor_recipes.checking.translated import outdated_chinese
from tensor_recipes.errors import InputError
from tensor_recipes.recipes import (
    Json,
    Recipe,
    checkout_around,
    joined,
    read_recipe,
)

# Tags with which Jupyter's tools leave a cell or its output out of a run or off the page.
_HIDING_TAGS = {"skip-execution", "remove-cell", "remove-output", "remove-stdout", "remove-stderr"}
_HIDING_MAGIC = re.compile(r"\s*%%(?:capture|script +(?:false|true|echo))\b")
_TEXT_FIELDS = ("description", "title_zh")
_LIST_FIELDS = ("keywords", "symptoms", "older_errors", "downloads")


def read_valid(path: Path) -> Recipe:
    recipe = read_recipe(path)
    for error in nbformat.validator.iter_validate(recipe.notebook, relax_add_props=True):
        # Jupyter gives a cell its id on opening, so a notebook without ids is still a notebook.
        if error.message != "'id' is a required property":
            raise InputError(f"{path} is not a valid notebook: {error.message[:200]}.")
    return recipe


def broken_rules(recipe: Recipe) -> list[Problem]:
    return [*faults_of_form(recipe), *unproved_claims(recipe)]


def faults_of_form(recipe: Recipe) -> list[Problem]:
    rules = [
        _run_in_order,
        _asserts_something,
        _nothing_skipped,
        local_paths,
        _no_log_noise,
        _has_metadata,
        _names_the_readers_kernel,
        pictures_without_alt_text,
        _in_contents,
        _first_cell_stands_alone,
    ]
    if recipe.in_book:
        rules += [errors_without_a_heading, outdated_reference, outdated_chinese]
    return [problem for rule in rules for problem in rule(recipe)]


def unproved_claims(recipe: Recipe) -> list[Problem]:
    """Where the notebook says or seems to prove more than it does."""
    rules = (
        accidental_errors,
        asserts_that_cannot_fail,
        helpers_never_called,
        needs_left_out,
        unsupported_quotes,
        outdated_alt_text,
    )
    return [problem for rule in rules for problem in rule(recipe)]


def _filled_cells(recipe: Recipe) -> list[tuple[int, Json]]:
    return [(n, cell) for n, cell in recipe.code_cells.items() if joined(cell["source"]).strip()]


def _run_in_order(recipe: Recipe) -> Iterator[Problem]:
    for expected, (number, cell) in enumerate(_filled_cells(recipe), 1):
        if cell["execution_count"] != expected:
            fault = "was never run" if cell["execution_count"] is None else "was run out of order"
            yield Problem(number, f"the cell {fault}; run `tensor-recipes refresh` on the notebook")
            return


def _asserts_something(recipe: Recipe) -> Iterator[Problem]:
    if not any(map(is_assertion, nodes(recipe))):
        yield Problem(None, "the notebook asserts nothing")


def _nothing_skipped(recipe: Recipe) -> Iterator[Problem]:
    for number, cell in recipe.code_cells.items():
        markers = [*find_metadata_tags(cell["metadata"])]
        markers += find_comment_markers(joined(cell["source"]))
        tags = {tag.replace("_", "-") for tag in cell["metadata"].get("tags", [])}
        hidden = _HIDING_TAGS & tags or _HIDING_MAGIC.match(joined(cell["source"]))
        if ("skip", True) in markers or ("check", False) in markers or hidden:
            yield Problem(number, "the cell is marked to be skipped, or to have its output ignored")


def _no_log_noise(recipe: Recipe) -> Iterator[Problem]:
    for number, cell in recipe.code_cells.items():
        noise = "".join(text_of(out) for out in cell["outputs"] if out.get("name") == "stderr")
        if noise:
            opening = noise.strip().partition("\n")[0][:200]
            yield Problem(number, f"the cell stores a warning or log line (stderr): {opening}")


def _names_the_readers_kernel(recipe: Recipe) -> Iterator[Problem]:
    """`check` picks the kernel itself, but Jupyter and plain nbval go by the stored name."""
    wanted = kernel_for(recipe) or "python3"
    named = recipe.notebook["metadata"].get("kernelspec", {}).get("name", wanted)
    if named != wanted:
        yield Problem(None, f"the notebook's metadata names the kernel `{named}`, not `{wanted}`")


def _has_metadata(recipe: Recipe) -> Iterator[Problem]:
    if not recipe.title:
        yield Problem(1, "the notebook does not start with a `# Title`")
    metadata = recipe.metadata
    faults = [
        f"`{name}` (text)"
        for name in _TEXT_FIELDS
        if not isinstance(metadata.get(name), str) or not metadata[name].strip()
    ]
    faults += [
        f"`{name}` (a list of texts)"
        for name in _LIST_FIELDS
        if not _is_text_list(metadata.get(name, []))
        or (name == "keywords" and not metadata.get(name))
    ]
    if faults:
        yield Problem(None, f"the notebook's metadata lacks, under `recipe`: {', '.join(faults)}")


def _is_text_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _in_contents(recipe: Recipe) -> Iterator[Problem]:
    root = checkout_around(recipe.path)
    if root and recipe.path.is_relative_to(root / "notebooks"):
        name = recipe.path.relative_to(root).with_suffix("").as_posix()
        if name not in _listed_files(root / "_toc.yml"):
            yield Problem(None, f"the notebook is missing from _toc.yml: add `- file: {name}`")


@cache
def _listed_files(toc: Path) -> set[str]:
    def files(entry: Any) -> Iterator[str]:
        if isinstance(entry, dict):
            yield str(entry.get("file", "")).removesuffix(".ipynb")
            entry = list(entry.values())
        for child in entry if isinstance(entry, list) else ():
            yield from files(child)

    try:
        return set(files(yaml.safe_load(toc.read_text(encoding="utf-8"))))
    except yaml.YAMLError as error:
        raise InputError(f"{toc} is not valid YAML: {error}") from error


def _first_cell_stands_alone(recipe: Recipe) -> Iterator[Problem]:
    for number, cell in _filled_cells(recipe)[:1]:
        if "tensor_recipes" in ast.dump(parsed(joined(cell["source"]))):
            yield Problem(number, "the first code cell is the one to copy, yet uses tensor_recipes")
