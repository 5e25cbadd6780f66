"""The Markdown that is generated from the notebooks: lists of recipes, and the two indexes."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from textwrap import shorten
from typing import NamedTuple
from urllib.parse import quote

from tensor_recipes.mentions import FRAMEWORKS, apis_explained, prose
from tensor_recipes.publishing.contents import Chapter, Contents, Page
from tensor_recipes.publishing.passages import first_mention, passages
from tensor_recipes.recipes import Recipe

_LONGEST_ERROR = 170


class _Showing(NamedTuple):
    message: str
    recipe: Path
    line: str


def literal(text: str) -> str:
    """Markdown that shows this text as it is, apart from its `code`."""
    parts = re.split(r"(`[^`]+`)", " ".join(text.split()))
    return "".join(
        p if i % 2 else re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", p) for i, p in enumerate(parts)
    )


def code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def link(contents: Contents, target: Recipe | Page) -> str:
    return f"[{literal(target.title)}](/{contents.name(target.path)}{target.path.suffix})"


def recipe_list(contents: Contents, chapter: Chapter) -> str:
    entries: list[Page | Recipe] = [*chapter.guides, *chapter.recipes]
    return _definitions((link(contents, entry), [literal(entry.description)]) for entry in entries)


def error_index(contents: Contents) -> str:
    # Messages that differ only in their numbers are one entry.
    alike: dict[tuple[str, str], list[_Showing]] = defaultdict(list)
    for recipe in contents.recipes:
        for error in passages(recipe):
            if error.kind in ("error", "wording"):
                typed = re.match(r"([\w.]+): +(.+)", error.text)
                kind, message = typed.groups() if typed else ("Other messages", error.text)
                pattern = re.sub(r"(?<![A-Za-wyz])\d+", "0", message)[:_LONGEST_ERROR]
                line = _link_into(contents, recipe, error.anchor)
                if error.kind == "wording":
                    line = contents.say("{link} (another wording)", link=line)
                alike[kind.rpartition(".")[2], pattern].append(_Showing(message, recipe.path, line))
    by_type: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
    for kind, pattern in sorted(alike, key=lambda key: (key[0], _alphabetical(key[1]))):
        by_type[kind].append(_error_entry(alike[kind, pattern]))
    titles = {"Other messages": contents.say("Other messages")}
    return _sections("###", ((titles.get(kind, kind), found) for kind, found in by_type.items()))


def symptom_index(contents: Contents) -> str:
    def entries(chapter: Chapter) -> Iterable[tuple[str, list[str]]]:
        for recipe in chapter.recipes:
            yield link(contents, recipe), list(map(literal, recipe.metadata.get("symptoms", [])))

    return _sections(
        "###", ((chapter.page.title, entries(chapter)) for chapter in contents.chapters)
    )


def api_index(contents: Contents) -> str:
    headings = {**FRAMEWORKS, "": contents.say("Methods of tensors, arrays and models")}
    users: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for chapter in contents.chapters:
        for place, recipe in enumerate(chapter.recipes):
            basic = 0.6 / (1 + place)  # A chapter begins with the basics.
            for name in apis_explained(recipe.english):
                line = _link_into(contents, recipe, first_mention(recipe.english, name))
                users[name].append((-_importance(name, recipe.english) - basic, line))
    groups = {
        heading: [
            (code(name), [line for _, line in sorted(users[name])])
            for name in sorted(users, key=_alphabetical)
            if name.partition(".")[0] == module
        ]
        for module, heading in headings.items()
    }
    return _sections("##", ((heading, found) for heading, found in groups.items() if found))


# A page asks for one with the comment `<!-- generated: NAME -->`.
INDEXES: dict[str, Callable[[Contents], str]] = {
    "errors": error_index,
    "symptoms": symptom_index,
    "apis": api_index,
}


def _error_entry(showings: list[_Showing]) -> tuple[str, list[str]]:
    """One link for each recipe. The one that shows the most causes comes first."""
    recipes = Counter(showing.recipe for showing in showings).most_common()
    firsts = [next(s for s in showings if s.recipe == recipe) for recipe, _ in recipes]
    message = shorten(firsts[0].message, _LONGEST_ERROR, placeholder=" …")
    return code(message), [showing.line for showing in firsts]


def _link_into(contents: Contents, recipe: Recipe, anchor: str) -> str:
    """As HTML, since MyST resolves a link to a heading only. The indexes lie one folder deep."""
    address = quote(f"../{contents.name(recipe.path)}.html")
    return f'<a href="{address}#{anchor}">{literal(recipe.title)}</a>'


def _importance(api: str, recipe: Recipe) -> float:
    """How much a recipe is about an API. A recipe lists its main APIs first in its keywords."""
    name = re.compile(rf"\b{re.escape(api.rpartition('.')[2])}\b")
    keywords = recipe.metadata.get("keywords", [])
    place = next((i for i, word in enumerate(keywords) if name.search(word)), math.inf)
    mentions = len(name.findall(" ".join(re.findall(r"`[^`\n]+`", prose(recipe)))))
    score = bool(name.search(recipe.title)) + 2 / math.sqrt(1 + place) + mentions / (mentions + 5)
    # PyTorch's APIs also turn up where another framework is set beside it.
    elsewhere = re.search("MindSpore|Keras|TensorFlow|MegEngine|TVM", recipe.title)
    return score / 3 if elsewhere and api.startswith(("torch.", ".")) else score


def _alphabetical(text: str) -> tuple[str, str]:
    return re.sub(r"^\W+", "", text).lower(), text


def _sections(
    level: str, sections: Iterable[tuple[str, Iterable[tuple[str, Iterable[str]]]]]
) -> str:
    return "".join(f"{level} {title}\n\n{_definitions(entries)}\n" for title, entries in sections)


def _definitions(entries: Iterable[tuple[str, Iterable[str]]]) -> str:
    return "\n".join(
        term + "\n" + "".join(f": {line}\n" for line in lines) for term, lines in entries
    )
