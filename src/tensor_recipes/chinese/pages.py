"""A page's passages, and the page in Chinese. Standard library only."""

import re
from pathlib import Path

from tensor_recipes.chinese.rewriting import rewrite_page
from tensor_recipes.chinese.sidecar import STALE, key_of, read_sidecar, sidecar_of
from tensor_recipes.errors import InputError
from tensor_recipes.recipes import FRAMEWORKS, markdown_in, notebooks_in, read_recipe

# What most recipes share is translated here, once.
_HEADINGS = {
    "See it happen": "复现问题",
    "Why": "原因",
    "Proof": "验证",
    "Errors": "常见报错",
    "Mistakes that raise no error": "不会报错的错误",
    "Related": "相关内容",
    "Reference": "参考文档",
}
_NO_WORDS = re.compile(
    rf"(`+).+?\1|\]\([^)]*\)|<[^>]*>|\b(?:{'|'.join(FRAMEWORKS.values())})\b|\de-?\d"
)


def has_chinese_edition(root: Path) -> bool:
    return (root / "zh/glossary.md").is_file()


def book_pages(root: Path) -> list[Path]:
    folder = root / "notebooks"
    return sorted([*markdown_in(root / "book"), *markdown_in(folder), *notebooks_in(folder)])


def passages_to_translate(page: Path) -> list[str]:
    """In the page's order, each once."""
    found: list[str] = []

    def collect(english: str) -> str:
        if _by_rule(english) is None and not _page_named(english, page):
            found.append(english)
        return english

    rewrite_page(page, collect, alt_texts=True)
    return list(dict.fromkeys(found))


def in_chinese(page: Path, root: Path, *, alt_texts: bool = False) -> str:
    """The page's text, with the prose of its sidecar.

    Alt text is part of an output, so only the site, which is never run, has it translated.
    """
    entries = read_sidecar(sidecar_of(page, root))

    def reword(english: str) -> str:
        if (chinese := _by_rule(english)) is not None:
            return chinese
        target = _page_named(english, page)
        source, wanted = (target, _title(target)) if target else (page, english)
        entry = (read_sidecar(sidecar_of(target, root)) if target else entries).get(key_of(wanted))
        if not entry or not entry.chinese or entry.mark == STALE:
            raise InputError(
                f'{source} has no current Chinese for "{wanted}". Run `tensor-recipes chinese`.'
            )
        return english.replace(wanted, entry.chinese, 1)

    return rewrite_page(page, reword, alt_texts=alt_texts)


def _by_rule(english: str) -> str | None:
    if needs := re.fullmatch(r"Needs (`[^`]+`)\.", english):
        return f"依赖：{needs[1]}。"
    if re.fullmatch(r"\w+: \[`.*\)", english) and not _has_words(english):
        return english.replace(": ", "：", 1).replace("), [", ")、[")
    return _HEADINGS.get(english) if _has_words(english) else english


def _has_words(english: str) -> bool:
    return bool(re.search("[A-Za-z]{2}", _NO_WORDS.sub(" ", english)))


def _page_named(english: str, page: Path) -> Path | None:
    """A link that only gives another page's title takes that page's Chinese title."""
    link = re.fullmatch(r"\[(.+)\]\(([\w./-]+\.(?:ipynb|md))\)", english)
    if link and (target := (page.parent / link[2]).resolve()).is_file():
        return target if _title(target) == link[1] else None
    return None


def _title(page: Path) -> str:
    if page.suffix == ".ipynb":
        return read_recipe(page).title
    heading = re.search(r"^# (.+)", page.read_text(encoding="utf-8-sig"), re.M)
    return heading[1].strip() if heading else ""
