"""A recipe of the book must have a current translation, with the same code, numbers and links."""

from collections.abc import Iterator

from tensor_recipes.checking.findings import Problem
from tensor_recipes.chinese.faults import sidecar_faults
from tensor_recipes.chinese.pages import has_chinese_edition, passages_to_translate
from tensor_recipes.chinese.sidecar import read_sidecar, sidecar_of
from tensor_recipes.recipes import Recipe, checkout_around


def outdated_chinese(recipe: Recipe) -> Iterator[Problem]:
    root = checkout_around(recipe.path)
    if not root or not has_chinese_edition(root):
        return
    file = sidecar_of(recipe.path, root)
    faults = list(sidecar_faults(passages_to_translate(recipe.path), read_sidecar(file), root))
    if faults:
        remedy = f"run `tensor-recipes chinese`, then edit {file.relative_to(root).as_posix()}"
        yield Problem(None, "\n".join([f"its Chinese does not match; {remedy}", *faults]))
