"""What the site adds to a recipe: alt text, the versions it ran with, its other names."""

from html import escape
from urllib.parse import urlencode

from docutils import nodes

from tensor_recipes.mentions import FRAMEWORKS
from tensor_recipes.publishing.contents import Contents
from tensor_recipes.recipes import PACKAGES, Recipe, alt_text, picture_type


def decorate(doctree: nodes.document, recipe: Recipe, contents: Contents) -> None:
    _describe_pictures(doctree, recipe)
    name = contents.name(recipe.path)
    root = "../" * name.count("/")
    for section in list(doctree.findall(nodes.section))[:1]:
        section.insert(1, nodes.raw("", _byline(recipe, contents, root), format="html"))
        section.append(nodes.raw("", _footnote(recipe, contents, root), format="html"))


def _describe_pictures(doctree: nodes.document, recipe: Recipe) -> None:
    """MyST-NB does not read the alt text that an output carries."""
    alts = [
        alt_text(cell, output)
        for cell in recipe.code_cells.values()
        for output in cell["outputs"]
        if picture_type(output)
    ]
    images = [
        image
        for box in doctree.findall(nodes.container)
        if box.get("nb_element") == "cell_code_output"
        for image in box.findall(nodes.image)
    ]
    for image, alt in zip(images, alts, strict=True):
        image["alt"] = alt


def _byline(recipe: Recipe, contents: Contents, root: str) -> str:
    used = recipe.metadata.get("run_with", {})
    versions = [
        f"{title}\N{NO-BREAK SPACE}{used[PACKAGES[module]]}"
        for module, title in FRAMEWORKS.items()
        if PACKAGES[module] in used
    ]
    ran = contents.say("Run on a CPU with {versions}", versions=escape(", ".join(versions)))
    parts = [ran] if versions else []
    source = f"{root}_sources/{escape(contents.name(recipe.path))}.ipynb"
    parts.append(f'<a href="{source}" download>{contents.say("Download the notebook")}</a>')
    if case := recipe.metadata.get("explore"):
        address = f"{root}book/explorer.html?{urlencode(case)}"
        parts.append(f'<a href="{escape(address)}">{contents.say("Try it in the explorer")}</a>')
    return f'<p class="byline">{"".join(f"<span>{part}</span>" for part in parts)}</p>'


def _footnote(recipe: Recipe, contents: Contents, root: str) -> str:
    metadata, say = recipe.metadata, contents.say
    if recipe.original:
        other_names = f'<li lang="en">{escape(recipe.original.title.replace("`", ""))}</li>'
    else:
        other_names = f'<li lang="zh-Hans">{escape(metadata.get("title_zh", ""))}</li>'
    older = [
        say("In another release or on another device: {error}", error=f"<code>{escape(e)}</code>")
        for e in metadata.get("older_errors", [])
    ]
    symptoms = [escape(symptom.replace("`", "")) for symptom in metadata.get("symptoms", [])]
    other_names += "".join(f"<li>{name}</li>" for name in [*symptoms, *older])
    package = say(
        "The first cell stands alone. Cells that import <code>tensor_recipes</code> need this "
        "book’s package: see {page}.",
        page=f'<a href="{root}book/setup.html">{say("Set-up")}</a>',
    )
    return (
        f'<div class="recipe-footnote"><details><summary>{say("Other ways to ask this")}</summary>'
        f"<ul>{other_names}</ul></details><p>{package}</p></div>"
    )
