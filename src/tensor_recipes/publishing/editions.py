"""The part of the Sphinx extension that ties the two editions together."""

import json
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from tensor_recipes.chinese.pages import in_chinese
from tensor_recipes.chinese.site_words import SIDECAR, script_words
from tensor_recipes.publishing.contents import Contents
from tensor_recipes.publishing.headings import move_headings_up


def connect_edition(app: Sphinx, contents: Contents) -> None:
    edition = _Edition(contents)
    app.connect("html-page-context", edition.link_editions)
    if contents.language == "zh":
        app.connect("builder-inited", edition.write_script_words)
        # Before Sphinx collects the titles for the menu.
        app.connect("doctree-read", edition.translate_titles, priority=100)
        app.connect("html-page-context", edition.mark_as_translated)
        app.connect("build-finished", edition.write_downloads)


class _Edition:
    def __init__(self, contents: Contents) -> None:
        self.contents = contents

    def link_editions(
        self, app: Sphinx, name: str, template: str, context: dict[str, Any], doctree: object
    ) -> None:
        context["say"] = self.contents.say
        if context.get("both_editions"):
            root = "../" * (name.count("/") + (self.contents.language == "zh"))
            context["editions"] = {"en": f"{root}{name}.html", "zh-CN": f"{root}zh/{name}.html"}

    def translate_titles(self, app: Sphinx, doctree: nodes.document) -> None:
        move_headings_up(doctree)
        for menu in doctree.findall(addnodes.toctree):
            if menu.get("caption"):
                menu["caption"] = self.contents.say(menu["caption"])

    def mark_as_translated(
        self, app: Sphinx, name: str, template: str, context: dict[str, Any], doctree: object
    ) -> None:
        sidecar = f"zh/{name}.md" if doctree else SIDECAR
        guide = "../" * name.count("/") + "book/writing.html#the-chinese-edition"
        notice = self.contents.say(
            "A model translated this page from the English, which decides where they differ. "
            "To correct it, edit {file} in the repository, as {guide} explains.",
            file=f"<code>{escape(sidecar)}</code>",
            guide=f'<a href="{guide}">{self.contents.say("the guide")}</a>',
        )
        context["theme_extra_footer"] += f'<p class="translated">{notice}</p>'

    def write_script_words(self, app: Sphinx) -> None:
        words = {said: self.contents.words[said] for said in script_words(self.contents.root)}
        script = Path(app.outdir, "_static", "chinese-words.js")
        script.parent.mkdir(parents=True, exist_ok=True)
        script.write_text(
            f"globalThis.chineseWords = {json.dumps(words, ensure_ascii=False)};\n", "utf-8"
        )
        app.add_js_file(script.name)

    def write_downloads(self, app: Sphinx, error: Exception | None) -> None:
        """Sphinx has copied the English sources."""
        root, sources = self.contents.root, Path(app.outdir, "_sources")
        for copy in filter(Path.is_file, () if error else sources.rglob("*")):
            chinese = in_chinese(root / copy.relative_to(sources), root)
            copy.write_text(chinese, encoding="utf-8", newline="\n")
