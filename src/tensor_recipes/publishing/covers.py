"""The home page's cards. A chapter's picture is one that a recipe of it really drew."""

from base64 import b64decode
from html import escape
from pathlib import Path

from sphinx.errors import ExtensionError

from tensor_recipes.publishing.contents import Chapter, Contents
from tensor_recipes.recipes import PICTURE_TYPES, alt_text, joined, picture_type


def cover(chapter: Chapter) -> tuple[str, bytes, str]:
    """The address, content and alt text of the picture that `cover: [recipe, number]` names."""
    name, number = chapter.page.front_matter.get("cover", (None, 1))
    pictures = [
        (cell, output, kind)
        for recipe in chapter.recipes
        if name in (None, recipe.path.stem)
        for cell in recipe.code_cells.values()
        for output in cell["outputs"]
        if (kind := picture_type(output))
    ]
    if len(pictures) < number:
        raise ExtensionError(f"{chapter.page.path}: its `cover` names no picture of the chapter.")
    cell, output, kind = pictures[number - 1]
    stored = joined(output["data"][kind])
    content = stored.encode() if kind == "image/svg+xml" else b64decode(stored)
    address = f"_images/cover-{chapter.page.path.parent.name}{PICTURE_TYPES[kind]}"
    return address, content, alt_text(cell, output)


def cards(contents: Contents) -> str:
    """HTML for a page that lies one folder below the site's root."""
    items = []
    for chapter in contents.chapters:
        address, _, alt = cover(chapter)
        count = contents.say("{count} recipes", count=len(chapter.recipes))
        items.append(
            f'<li><img src="../{address}" alt="{escape(alt)}" loading="lazy">'
            f'<a href="../{contents.name(chapter.page.path)}.html">{escape(chapter.page.title)}</a>'
            f"<span>{count}</span></li>"
        )
    return f'<ul class="chapter-cards">{"".join(items)}</ul>'


def write_covers(contents: Contents, site: Path) -> None:
    (site / "_images").mkdir(exist_ok=True)
    for address, content, _ in map(cover, contents.chapters):
        (site / address).write_bytes(content)
