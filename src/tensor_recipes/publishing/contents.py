"""The book's chapters and recipes, in the order of `_toc.yml`."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tensor_recipes.chinese.pages import in_chinese
from tensor_recipes.chinese.site_words import chinese_words
from tensor_recipes.recipes import Json, Recipe, read_recipe


@dataclass(frozen=True)
class Page:
    """A Markdown page."""

    path: Path
    front_matter: Json
    text: str
    original: "Page | None" = None  # What it was translated from.

    @property
    def english(self) -> "Page":
        return self.original or self

    @property
    def title(self) -> str:
        return self.text.strip().partition("\n")[0].removeprefix("# ")

    @property
    def description(self) -> str:
        """The front matter's, or else the first paragraph."""
        paragraphs = self.text.strip().split("\n\n")
        return " ".join(self.front_matter.get("description", "".join(paragraphs[1:2])).split())


@dataclass(frozen=True)
class Chapter:
    page: Page
    guides: list[Page]  # Its other prose pages.
    recipes: list[Recipe]


@dataclass(frozen=True)
class Contents:
    root: Path
    chapters: list[Chapter]
    pages: list[Page]  # Those that open no chapter.
    original: "Contents | None" = None  # What it was translated from.
    words: dict[str, str] = field(default_factory=dict)  # The site's own, by their English.

    @property
    def english(self) -> "Contents":
        return self.original or self

    @property
    def language(self) -> str:
        return "zh" if self.original else "en"

    def say(self, english: str, **values: object) -> str:
        """The site's own words, in this edition's language. Type them right into the call."""
        return (self.words[english] if self.original else english).format(**values)

    @property
    def recipes(self) -> list[Recipe]:
        return [recipe for chapter in self.chapters for recipe in chapter.recipes]

    def name(self, path: Path) -> str:
        """Sphinx's name for a file: its address without `.html`."""
        return path.relative_to(self.root).with_suffix("").as_posix()


def read_page(path: Path) -> Page:
    return _page(path, path.read_text(encoding="utf-8"))


def _page(path: Path, text: str, original: Page | None = None) -> Page:
    front_matter = {}
    if text.startswith("---\n"):
        _, head, text = text.split("---\n", 2)
        front_matter = yaml.safe_load(head)
    return Page(path, front_matter, text, original)


def read_contents(root: Path) -> Contents:
    """Files that `_toc.yml` names wrongly are left out here; Sphinx reports them."""
    toc = yaml.safe_load((root / "_toc.yml").read_text(encoding="utf-8"))
    entries = [entry for part in toc["parts"] for entry in part["chapters"]]
    chapters, pages = [], []
    for entry in [{"file": toc["root"]}, *entries]:
        names = [entry["file"], *(section["file"] for section in entry.get("sections") or [])]
        prose = [read_page(path) for path in _existing(root, names, ".md")]
        recipes = [read_recipe(path) for path in _existing(root, names, ".ipynb")]
        if recipes and prose:
            opening, *prose = prose
            chapters.append(Chapter(opening, prose, recipes))
        pages += prose
    return Contents(root, chapters, pages)


def chinese_contents(english: Contents) -> Contents:
    root = english.root

    def page(original: Page) -> Page:
        return _page(original.path, in_chinese(original.path, root), original)

    def recipe(original: Recipe) -> Recipe:
        notebook = json.loads(in_chinese(original.path, root, alt_texts=True))
        return Recipe(original.path, notebook, original)

    chapters = [
        Chapter(page(each.page), list(map(page, each.guides)), list(map(recipe, each.recipes)))
        for each in english.chapters
    ]
    return Contents(root, chapters, list(map(page, english.pages)), english, chinese_words(root))


def _existing(root: Path, names: list[str], suffix: str) -> list[Path]:
    return [path for name in names if (path := (root / name).with_suffix(suffix)).is_file()]
