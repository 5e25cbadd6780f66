"""What can be wrong with a translation. No notebook is run to find it."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from pathlib import Path
from textwrap import shorten

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tensor_recipes.chinese.pages import book_pages, passages_to_translate
from tensor_recipes.chinese.sidecar import (
    STALE,
    Entry,
    all_sidecars,
    key_of,
    read_sidecar,
    sidecar_of,
)
from tensor_recipes.chinese.site_words import SIDECAR, english_words

_PARSER = MarkdownIt("commonmark")
_HAN = "\u4e00-\u9fff"
_NUMBER = re.compile(
    r"(?<![A-Za-z_\d])(?<!\d\.)([-−]?\d+(?:\.\d+)*(?:e-?\d+)?)"
    r"(?!\d|-?[Dd]\b)(?: ?(million|万|亿))?",
    re.A,
)
_SCALES = {"million": 10**6, "万": 10**4, "亿": 10**8}
# Chinese often writes in digits what English spells out.
_SPELLED = (
    "zero|nothing one|first|single two|second three|third four five six seven eight nine ten "
    "eleven twelve"
)


def book_faults(root: Path) -> Iterator[str]:
    wanted = {sidecar_of(page, root): passages_to_translate(page) for page in book_pages(root)}
    for file, passages in {**wanted, root / SIDECAR: english_words(root)}.items():
        for fault in sidecar_faults(passages, read_sidecar(file), root):
            yield f"{file.relative_to(root).as_posix()}: {fault}"
    yield from sidecars_without_a_page(root)


def sidecars_without_a_page(root: Path) -> Iterator[str]:
    wanted = {sidecar_of(page, root) for page in book_pages(root)}
    for file in all_sidecars(root):
        if file not in wanted:
            yield f"{file.relative_to(root).as_posix()}: no page has this name; rename or delete it"


def sidecar_faults(passages: list[str], entries: dict[str, Entry], root: Path) -> Iterator[str]:
    """Each fault of one page's translation, with the passage that it is in."""
    keys = {key_of(english): english for english in passages}
    for key, english in keys.items():
        entry = entries.get(key)
        if not entry or not entry.chinese:
            found = ["is new or has changed, and has no Chinese"]
        elif entry.mark == STALE:
            found = [f"has changed: correct its Chinese, then delete the word `{STALE}`"]
        elif entry.english != english:
            found = ["is quoted wrongly: edit the English in the page, and only the Chinese here"]
        else:
            found = [*differences(english, entry.chinese), *_wrong_terms(entry.chinese, root)]
        yield from (f"{_named(key, english)} {fault}" for fault in found)
    for key, entry in entries.items():
        if key not in keys and entry.chinese:
            yield f"{_named(key, entry.english)} is no longer on the page: delete its entry"


def differences(english: str, chinese: str) -> Iterator[str]:
    ours, theirs = _inline(english), _inline(chinese)
    source, text = _words(ours), _words(theirs)
    yield from _unlike("inline code", _code(ours), _code(theirs))
    yield from _unlike("links or tags", _links(ours), _links(theirs))
    yield from _unlike("placeholders", _placeholders(source), _placeholders(text))
    numbers, translated = _numbers(source), _numbers(text)
    for value, words in enumerate(_SPELLED.split()):
        if re.search(rf"\b(?:{words})", source, re.I):
            translated[str(value)] = min(translated[str(value)], numbers[str(value)])
    yield from _unlike("numbers", numbers, translated)
    if wide := re.search("[０-９Ａ-Ｚａ-ｚ．［］]+", text):
        yield f"has the full-width {wide[0]}: write digits, letters and [ ] as the English does"
    if text.count("*") > source.count("*"):
        yield "shows its stars: put punctuation outside them, as in **注意**：, or add a space"
    if chinese.count("|") - chinese.count(r"\|") > english.count("|") - english.count(r"\|"):
        yield "has a | that would split a table's cell"
    if _PARSER.parse(chinese)[0].type not in ("paragraph_open", _PARSER.parse(english)[0].type):
        yield "starts with a heading's or a list's mark, which the page adds itself"
    if not re.search(f"[{_HAN}]", text) and len(re.findall(r"\b[a-z]{2,} ", source)) > 3:
        yield "is still in English"
    if mark := re.search(f"[{_HAN}][,;?!]|[{_HAN}][.:](?: |$)", text):
        yield f"has English punctuation after a Chinese character: {mark[0]}"


def _named(key: str, english: str) -> str:
    return f'passage {key} ("{shorten(english, 70, placeholder="…")}")'


def _unlike(what: str, english: Counter[str], chinese: Counter[str]) -> Iterator[str]:
    only = {"English": english - chinese, "Chinese": chinese - english}
    sides = [
        f"only the {side} has {', '.join(has.elements())}" for side, has in only.items() if has
    ]
    if sides:
        yield f"differs in its {what}: {'; '.join(sides)}"


def _inline(text: str) -> list[Token]:
    return _PARSER.parseInline(text)[0].children or []


def _words(parts: list[Token]) -> str:
    return "\n".join(part.content for part in parts if part.type in ("text", "image"))


def _code(parts: list[Token]) -> Counter[str]:
    """Each once, since Chinese repeats a name where English says "it"."""
    return Counter({f"`{part.content}`" for part in parts if part.type == "code_inline"})


def _links(parts: list[Token]) -> Counter[str]:
    addresses = [str(part.attrs[a]) for part in parts for a in ("href", "src") if a in part.attrs]
    tags = [part.content for part in parts if part.type == "html_inline"]
    # A note in the other language, marked as such, has no counterpart.
    return Counter(addresses + [tag for tag in tags if not re.match(r"</?span\b", tag)])


def _placeholders(text: str) -> Counter[str]:
    return Counter(re.findall(r"\{[a-z_]+\}", text))


def _numbers(text: str) -> Counter[str]:
    text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", re.sub(r"(?<=\d)x(?=\d)", "×", text))
    found: Counter[str] = Counter()
    for digits, scale in _NUMBER.findall(text):
        number = digits.replace("−", "-")
        scaled = scale and number.count(".") < 2
        found[str(int(Decimal(number) * _SCALES[scale])) if scaled else number] += 1
    return found


def _wrong_terms(chinese: str, root: Path) -> Iterator[str]:
    text = _words(_inline(chinese))
    for wrong, right in _terms_to_avoid(root).items():
        if wrong in text:
            yield f"says {wrong}, where zh/glossary.md has {right}"


@cache
def _terms_to_avoid(root: Path) -> dict[str, str]:
    glossary = (root / "zh/glossary.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\|[^|]+\| ([^|]+) \|([^|]*)\|$", glossary, re.M)
    return {wrong: right for right, others in rows for wrong in re.findall(f"[{_HAN}]+", others)}
