"""The Sphinx extension that `_config.yml` loads. It only wires the other modules to events."""

import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.config import Config
from sphinx.environment import BuildEnvironment

from tensor_recipes.publishing import listings
from tensor_recipes.publishing.contents import Contents, Page, chinese_contents, read_contents
from tensor_recipes.publishing.covers import cards, write_covers
from tensor_recipes.publishing.editions import connect_edition
from tensor_recipes.publishing.headings import (
    below_english_headings,
    notebook_below_english_headings,
)
from tensor_recipes.publishing.passages import add_anchors
from tensor_recipes.publishing.recipe_page import decorate
from tensor_recipes.publishing.runtime import write_runtime
from tensor_recipes.publishing.search import write_search_index

_PLACEHOLDER = re.compile(r"^<!-- generated: ([\w-]+) -->$", re.M)
# Parts of Jupyter Book that no page uses. Thebe's also throws an error, and MathJax is on a CDN.
_UNUSED_ASSET = re.compile("thebe|togglebutton|sphinx-design|design-tabs|mathjax", re.I)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("config-inited", _connect)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def _connect(app: Sphinx, config: Config) -> None:
    contents = read_contents(Path(app.srcdir))
    site = _Site(chinese_contents(contents) if config.language == "zh_CN" else contents)
    connect_edition(app, site.contents)
    app.connect("builder-inited", _drop_stock_search)
    app.connect("env-get-outdated", site.generated_pages)
    app.connect("source-read", site.fill_in)
    app.connect("doctree-read", site.decorate_page)
    app.connect("html-collect-pages", _search_page)
    app.connect("html-page-context", site.describe_page)
    app.connect("html-page-context", _drop_unused_assets, priority=900)
    app.connect("build-finished", site.finish)


class _Site:
    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.recipes = {contents.name(recipe.path): recipe for recipe in contents.recipes}
        self.chapters = {contents.name(c.page.path): c for c in contents.chapters}
        pages = [*contents.pages, *(chapter.page for chapter in contents.chapters)]
        self.pages = {contents.name(page.path): page for page in pages}

    def generated_pages(self, app: Sphinx, env: BuildEnvironment, *_: set[str]) -> list[str]:
        """Read again on every build, since any notebook may have changed them."""
        filled = [name for name, page in self.pages.items() if _PLACEHOLDER.search(page.text)]
        return [*self.chapters, *filled]

    def fill_in(self, app: Sphinx, name: str, source: list[str]) -> None:
        if page := self.pages.get(name):
            text = _filled_in(page, self.contents)
            if page.original:
                text = below_english_headings(
                    text, _filled_in(page.original, self.contents.english)
                )
                # One copy of Python serves both editions.
                text = text.replace(
                    'src="../_static/explorer.js"', 'src="../../_static/explorer.js"'
                )
            source[0] = source[0].removesuffix(page.english.text) + text
        elif (recipe := self.recipes.get(name)) and recipe.original:
            source[0] = notebook_below_english_headings(recipe)
        if name in self.chapters:
            source[0] += "\n\n" + listings.recipe_list(self.contents, self.chapters[name])

    def decorate_page(self, app: Sphinx, doctree: nodes.document) -> None:
        if page := self.recipes.get(app.env.docname) or self.pages.get(app.env.docname):
            add_anchors(doctree, page)
        if recipe := self.recipes.get(app.env.docname):
            decorate(doctree, recipe, self.contents)

    def describe_page(
        self, app: Sphinx, name: str, template: str, context: dict[str, Any], doctree: object
    ) -> None:
        if page := self.recipes.get(name) or self.pages.get(name):
            description = escape(page.description.replace("`", ""))
            tag = f'<meta name="description" content="{description}">'
            context["metatags"] = context.get("metatags", "") + tag

    def finish(self, app: Sphinx, error: Exception | None) -> None:
        if error is None and app.builder.format == "html":
            _drop_unused_icons(Path(app.outdir))
            write_covers(self.contents, Path(app.outdir))
            if not self.contents.original:
                write_runtime(Path(app.outdir))
            write_search_index(self.contents, Path(app.outdir))


def _filled_in(page: Page, contents: Contents) -> str:
    generators = {**listings.INDEXES, "chapters": cards}
    return _PLACEHOLDER.sub(lambda at: generators[at[1]](contents), page.text)


def _drop_unused_icons(site: Path) -> None:
    """The theme's style sheet names 2,000 icons. `site.css` draws those that the pages use."""
    sheet = site / "_static/styles/pydata-sphinx-theme.css"
    icon = rb'(?<=\})(?:\.fa-[\w-]+:before,?)+\{content:"[^"]+"\}'
    sheet.write_bytes(re.sub(icon, b"", sheet.read_bytes()))


def _drop_stock_search(app: Sphinx) -> None:
    if isinstance(app.builder, StandaloneHTMLBuilder):
        app.builder.search = False


def _search_page(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    yield "search", {}, "search.html"


def _drop_unused_assets(
    app: Sphinx, name: str, template: str, context: dict[str, Any], doctree: object
) -> None:
    for kind in ("script_files", "css_files"):
        context[kind][:] = [
            asset
            for asset in context[kind]
            if not _UNUSED_ASSET.search(f"{asset.filename} {asset.attributes.get('body', '')}")
            # The inline scripts of those parts declare settings under these names.
            and not re.search(r"toggle[A-Z]|togglebuttonSelector", asset.attributes.get("body", ""))
        ]
