"""Finds each passage of a page, and puts other words in its place. Standard library only.

A passage is a heading, a paragraph, a list item, a table's cell, a run of text in HTML, a
description, a symptom or alt text. It comes on one line, so wrapping it anew changes nothing.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path

from tensor_recipes.recipes import Json, alt_text, joined, picture_type, read_recipe

Reword = Callable[[str], str]

_MARKER = r"(?:[-*+:>]|\d+[.)])[ ]+"
_BLOCK = re.compile(
    rf"""
      ^[ ]*(?P<fence>`{{3,}}(?!.*`)|~{{3,}}) (?s:.*?) (?:^[ ]*(?P=fence)[`~]*[ ]*$|\Z)
    | ^<!-- (?s:.*?) -->
    | ^(?P<html> <(?!(?:a|b|code|em|span)\b)/?[a-z][a-z\d]*[\s>].* (?:\n.*\S.*)* )
    | ^(?P<row> [ ]*\|.* )
    | ^(?P<hashes> \#+[ ]+ ) (?P<heading> .+ )
    | ^(?P<marker> [ ]*(?:{_MARKER})+ )
       (?P<item> .+ (?:\n(?![ ]*(?:{_MARKER}|```|\#+[ ]|\||$)).+)* )
    | ^(?P<indent> [ ]* ) (?P<text> \S.* (?:\n(?![ ]*(?:(?:[-*+:>]|1\.)[ ]|```|\#+[ ]|\||$)).+)* )
    """,
    re.M | re.X,
)
_HTML_PART = re.compile(
    r"""
      <(pre|script|style)\b.*?</\1> | <!--.*?-->
    | <option>[^<]*  # With no `value`, its text is what the form sends.
    | (?P<text> (?:[^<]|</?(?:a|b|code|em|span)\b[^>]*>)+ )
    | (?P<tag> <[^>]*> )
    """,
    re.S | re.X,
)
_SPOKEN_ATTRIBUTE = re.compile(r'\b((?:alt|aria-label|placeholder|title)=")([^"]+)')
_DESCRIPTION = re.compile(r"^description: *(.*(?:\n +.*)*)", re.M)


def rewrite_page(path: Path, reword: Reword, *, alt_texts: bool) -> str:
    """The text of a notebook or a Markdown page, with each passage reworded."""
    if path.suffix == ".ipynb":
        notebook = _rewrite_notebook(read_recipe(path).notebook, reword, alt_texts)
        return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
    text = path.read_text(encoding="utf-8-sig")
    if not text.startswith("---\n"):
        return rewrite_markdown(text, reword)
    _, head, body = text.split("---\n", 2)
    body = rewrite_markdown(body, reword)

    def describe(found: re.Match[str]) -> str:
        english = _one_line(found[1])
        if english[:1] in "\"'" and english[:1] == english[-1:]:
            english = english[1:-1]
        return f"description: {json.dumps(reword(english), ensure_ascii=False)}"

    return f"---\n{_DESCRIPTION.sub(describe, head)}---\n{body}"


def _rewrite_notebook(notebook: Json, reword: Reword, alt_texts: bool) -> Json:
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            cell["source"] = rewrite_markdown(joined(cell["source"]), reword).splitlines(True)
        for output in cell.get("outputs", []) if alt_texts else ():
            if (kind := picture_type(output)) and (alt := alt_text(cell, output)):
                output["metadata"].setdefault(kind, {})["alt"] = reword(_one_line(alt))
    recipe = notebook["metadata"].get("recipe")
    if isinstance(recipe, dict):
        if isinstance(recipe.get("description"), str):
            recipe["description"] = reword(_one_line(recipe["description"]))
        if isinstance(recipe.get("symptoms"), list):
            recipe["symptoms"] = [reword(_one_line(str(text))) for text in recipe["symptoms"]]
    return notebook


def rewrite_markdown(markdown: str, reword: Reword) -> str:
    def block(found: re.Match[str]) -> str:
        if found["html"]:
            return _rewrite_html(found["html"], reword)
        if found["row"]:
            return re.sub(r"(?:\\.|[^|])+", lambda cell: _padded(cell[0], reword), found["row"])
        if text := found["heading"] or found["item"] or found["text"]:
            before = found["hashes"] or found["marker"] or found["indent"] or ""
            return before + _padded(text, reword)
        return found[0]

    return _BLOCK.sub(block, markdown)


def rewrite_headings(markdown: str, reword: Reword) -> str:
    def block(found: re.Match[str]) -> str:
        return found["hashes"] + reword(found["heading"]) if found["heading"] else found[0]

    return _BLOCK.sub(block, markdown)


def _rewrite_html(html: str, reword: Reword) -> str:
    def attribute(found: re.Match[str]) -> str:
        return found[1] + reword(_one_line(found[2])).replace('"', "&quot;")

    def part(found: re.Match[str]) -> str:
        if found["tag"]:
            return _SPOKEN_ATTRIBUTE.sub(attribute, found["tag"])
        return _padded(found["text"], reword) if found["text"] else found[0]

    return _HTML_PART.sub(part, html)


def _padded(text: str, reword: Reword) -> str:
    words = text.strip()
    return text.replace(words, reword(_one_line(words)), 1) if words else text


def _one_line(text: str) -> str:
    return re.sub(r"\s*\n\s*", " ", text.strip())
