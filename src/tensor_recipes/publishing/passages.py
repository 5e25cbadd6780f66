"""The places in a page that a search result or an index can open: paragraphs, rows and errors."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from docutils import nodes
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from tensor_recipes.mentions import errors_of, prose
from tensor_recipes.publishing.contents import Page
from tensor_recipes.publishing.words import words
from tensor_recipes.recipes import Json, Recipe, joined

_MARKDOWN = MarkdownIt().enable("table")


@dataclass(frozen=True)
class Passage:
    # A "wording" is an error as another release words it. It has the anchor of what it resembles.
    kind: Literal["heading", "text", "error", "wording"]
    text: str  # With `code` in backticks, except in errors.
    anchor: str


def passages(page: Recipe | Page) -> list[Passage]:
    """The opening paragraph comes first."""
    if page.original:
        return _translated(page)
    if isinstance(page, Page):
        return list(_written(page.text))
    found = list(_explanation(page))
    for cell in page.code_cells.values():
        found += [Passage("error", error, _cell_anchor(cell)) for error in errors_of(cell)]
    older = page.metadata.get("older_errors", [])
    held = {passage: set(words(passage.text)) for passage in found if older}
    return found + [Passage("wording", error, _nearest(error, held).anchor) for error in older]


def _translated(page: Recipe | Page) -> list[Passage]:
    """The English page's passages, with their anchors, in this edition's words."""

    def texts(edition: Recipe | Page) -> Iterator[str]:
        markdown = edition.text if isinstance(edition, Page) else prose(edition)
        return (
            _block_text(node) for node in _block_nodes(SyntaxTreeNode(_MARKDOWN.parse(markdown)))
        )

    chinese = dict(zip(texts(page.english), texts(page), strict=True))
    return [
        replace(found, text=chinese[found.text]) if found.kind in ("heading", "text") else found
        for found in passages(page.english)
    ]


def first_mention(recipe: Recipe, api: str) -> str:
    """The anchor of the first passage that quotes an API, or else of a cell that uses it."""
    name = re.compile(rf"\b{re.escape(api.rpartition('.')[2])}\b")
    for passage in _explanation(recipe):
        if any(map(name.search, passage.text.split("`")[1::2])):
            return passage.anchor
    cells = recipe.code_cells.values()
    return next(_source_anchor(cell) for cell in cells if name.search(joined(cell["source"])))


def add_anchors(doctree: nodes.document, page: Recipe | Page) -> None:
    """Give each passage its id in the page."""
    # Passages that differ in English may be alike in Chinese, so they take their anchors in order.
    waiting: dict[str, list[str]] = defaultdict(list)
    for passage in passages(page):
        if passage.kind in ("heading", "text"):
            waiting[_anchor(passage.text)].append(passage.anchor)
    placed: set[str] = set()
    for node in doctree.findall(nodes.Element):
        is_block = isinstance(node, nodes.paragraph | nodes.row | nodes.title)
        if is_block and not isinstance(node.parent, nodes.entry):
            anchors = waiting[_anchor(node.astext())]
            if anchors and (anchor := anchors.pop(0)) not in placed:
                node["ids"].append(anchor)
                placed.add(anchor)
    if isinstance(page, Page):
        return
    for box in doctree.findall(nodes.container):
        if box.get("nb_element") != "cell_code":
            continue
        cell = page.cells[box["cell_index"]]
        targets = {_source_anchor(cell): box}
        for output in box.findall(nodes.container):
            if output.get("nb_element") == "cell_code_output" and errors_of(cell):
                targets[_cell_anchor(cell)] = output
        for anchor in targets.keys() - placed:
            targets[anchor]["ids"].append(anchor)
            placed.add(anchor)


def _anchor(text: str, prefix: str = "at") -> str:
    """From the words alone, so that an address outlives edits elsewhere in the page."""
    letters = re.sub(r"\W", "", text)
    return f"{prefix}-{hashlib.sha256(letters.encode()).hexdigest()[:6]}"


def _cell_anchor(cell: Json) -> str:
    return _anchor(" ".join(errors_of(cell)), "error")


def _source_anchor(cell: Json) -> str:
    return _anchor(joined(cell["source"]), "cell")


def _explanation(recipe: Recipe) -> tuple[Passage, ...]:
    return _written(prose(recipe).partition("\n## Related")[0])


@cache
def _written(markdown: str) -> tuple[Passage, ...]:
    return tuple(_blocks(SyntaxTreeNode(_MARKDOWN.parse(markdown))))


def _blocks(parent: SyntaxTreeNode) -> Iterator[Passage]:
    for node in _block_nodes(parent):
        text = _block_text(node)
        has_html = any(inner.type in ("html_inline", "image") for inner in node.walk())
        # Sphinx reads HTML, roles and definition lists in another way, so they get no anchor.
        if text and node.tag != "h1" and not has_html and not re.search(r" : |{\w+}`", text):
            yield Passage("heading" if node.type == "heading" else "text", text, _anchor(text))


def _block_nodes(parent: SyntaxTreeNode) -> Iterator[SyntaxTreeNode]:
    for node in parent.children:
        if node.type in ("paragraph", "heading", "tr"):
            yield node
        elif node.type != "thead":
            yield from _block_nodes(node)


def _block_text(node: SyntaxTreeNode) -> str:
    return " · ".join(filter(None, map(_text, node.children if node.type == "tr" else [node])))


def _text(node: SyntaxTreeNode) -> str:
    if node.type == "code_inline":
        return f"`{node.content}`"
    if node.type in ("softbreak", "hardbreak"):
        return " "
    return node.content if node.type == "text" else "".join(map(_text, node.children))


def _nearest(error: str, held: dict[Passage, set[str]]) -> Passage:
    """The passage that holds most of an error's words, or else the opening one."""
    # A word that stands all over the page does not tell its passages apart.
    weights = {
        word: 1 / math.sqrt(sum(word in own for own in held.values()) or 2)
        for word in words(error.partition(": ")[2] or error)
    }

    def share(passage: Passage) -> float:
        shared = sum(weight for word, weight in weights.items() if word in held[passage])
        return shared / (sum(weights.values()) or 1) * (1.2 if passage.kind == "error" else 1)

    best = max(held, key=share)
    return best if share(best) >= 0.45 else next(iter(held))
