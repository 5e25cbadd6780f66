"""Gives a Chinese heading the anchor of its English one, so that an address fits both editions.

MyST reads the English heading, with the Chinese in a paragraph below it. Once the section has its
anchor, the Chinese moves up.
"""

import json

from docutils import nodes

from tensor_recipes.chinese.rewriting import rewrite_headings
from tensor_recipes.recipes import Recipe, joined

# Keeps a heading such as "1. 检查机器" from being read as a list.
_MARK = "§ "


def below_english_headings(chinese: str, english: str) -> str:
    headings: list[str] = []

    def collect(heading: str) -> str:
        headings.append(heading)
        return heading

    rewrite_headings(english, collect)
    return rewrite_headings(chinese, lambda heading: f"{headings.pop(0)}\n\n{_MARK}{heading}\n")


def notebook_below_english_headings(chinese: Recipe) -> str:
    cells = [
        {**cell, "source": below_english_headings(joined(cell["source"]), joined(other["source"]))}
        if cell["cell_type"] == "markdown"
        else cell
        for cell, other in zip(chinese.cells, chinese.english.cells, strict=True)
    ]
    return json.dumps({**chinese.notebook, "cells": cells})


def move_headings_up(doctree: nodes.document) -> None:
    for section in doctree.findall(nodes.section):
        paragraph = next(child for child in section.children if isinstance(child, nodes.paragraph))
        section.remove(paragraph)
        first, *rest = paragraph.children
        title = next(section.findall(nodes.title))
        title.clear()
        title.extend([nodes.Text(first.astext().removeprefix(_MARK)), *rest])
