"""The site's own words: each `say("…")` in its code, and what its settings show."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from tensor_recipes.chinese.sidecar import key_of, read_sidecar
from tensor_recipes.recipes import Json

SIDECAR = "zh/site.md"
_SAID = re.compile(r'\bsay\(\s*("(?:[^"\\\n]|\\.)*")')
_SHOWN_SETTINGS = {
    "author",
    "caption",
    "extra_footer",
    "nb_code_prompt_hide",
    "nb_code_prompt_show",
    "search_bar_text",
    "toc_title",
}


def english_words(root: Path) -> list[str]:
    found = [
        holder[name]
        for file in ("_config.yml", "_toc.yml")
        for holder, name in shown_settings(yaml.safe_load((root / file).read_bytes()))
    ]
    found += _said_in(sorted(root.glob("book/_templates/*.html")))
    package = Path(__file__).resolve().parents[1]
    for file in sorted(package.glob("publishing/*.py")):
        found += _said_in_python(file)
    return list(dict.fromkeys([*found, *script_words(root)]))


def script_words(root: Path) -> list[str]:
    """Those that are said in the browser, where the explorer runs Python too."""
    found = _said_in(sorted(root.glob("book/_static/**/*.js")))
    for file in sorted(Path(__file__).resolve().parents[1].glob("exploring/**/*.py")):
        found += _said_in_python(file)
    return found


def chinese_words(root: Path) -> dict[str, str]:
    entries = read_sidecar(root / SIDECAR)
    return {english: entries[key_of(english)].chinese for english in english_words(root)}


def shown_settings(settings: object) -> Iterator[tuple[Json, str]]:
    """Each setting that a page shows: the mapping that holds it, and its name."""
    if isinstance(settings, dict):
        yield from ((settings, name) for name in settings if name in _SHOWN_SETTINGS)
        settings = list(settings.values())
    for inner in settings if isinstance(settings, list) else ():
        yield from shown_settings(inner)


def _said_in(files: list[Path]) -> list[str]:
    return [json.loads(text) for file in files for text in _SAID.findall(file.read_text("utf-8"))]


def _said_in_python(file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        match node:
            case ast.Call(
                func=ast.Name(id="say") | ast.Attribute(attr="say"),
                args=[ast.Constant(value=str(english)), *_],
            ):
                yield english
