"""`tensor-recipes chinese`: bring the sidecars up to date, and name what is left to translate."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from os.path import relpath
from pathlib import Path

from tensor_recipes.chinese.faults import sidecar_faults, sidecars_without_a_page
from tensor_recipes.chinese.pages import book_pages, has_chinese_edition, passages_to_translate
from tensor_recipes.chinese.sidecar import (
    STALE,
    UNUSED,
    Entry,
    all_sidecars,
    key_of,
    read_sidecar,
    sidecar_of,
    write_sidecar,
)
from tensor_recipes.chinese.site_words import SIDECAR, english_words
from tensor_recipes.errors import InputError
from tensor_recipes.recipes import checkout_around

# Below this share of words in common, a passage counts as new and not as changed.
_LEAST_LIKENESS = 0.4


def update_sidecars(paths: Sequence[Path]) -> bool:
    """Whether nothing is left to do. No translation is ever deleted."""
    root, pages = _pages_named(paths)
    # A passage that has moved to another page takes its Chinese along.
    known = {
        key: entry
        for file in all_sidecars(root)
        for key, entry in read_sidecar(file).items()
        if entry.chinese and entry.mark != STALE and len(entry.english.split()) > 3
    }
    faults = [] if paths else list(sidecars_without_a_page(root))
    for page in pages:
        file = sidecar_of(page, root)
        passages = english_words(root) if file == root / SIDECAR else passages_to_translate(page)
        old = read_sidecar(file)
        entries = updated(passages, old, known)
        if entries != list(old.values()):
            write_sidecar(file, entries)
        found = sidecar_faults(passages, {entry.key: entry for entry in entries}, root)
        faults += [f"{relpath(file)}: {fault}" for fault in found]
    print(
        *faults, f"Left to do: {len(faults)}." if faults else "The Chinese is up to date.", sep="\n"
    )
    return not faults


def updated(passages: list[str], old: dict[str, Entry], known: dict[str, Entry]) -> list[Entry]:
    keys = {key_of(english): english for english in passages}
    left = [entry for key, entry in old.items() if key not in keys and entry.chinese]
    entries = []
    for key, english in keys.items():
        own = old.get(key)
        if kept := own if own and own.chinese else known.get(key):
            entries.append(Entry(key, english, kept.chinese, STALE if kept.mark == STALE else ""))
        elif earlier := _earlier_wording(english, left):
            left.remove(earlier)
            entries.append(Entry(key, english, earlier.chinese, STALE))
        else:
            entries.append(Entry(key, english))
    # One that is stale stays so, in case its English comes back.
    return [*entries, *(replace(entry, mark=entry.mark or UNUSED) for entry in left)]


def _earlier_wording(english: str, entries: list[Entry]) -> Entry | None:
    def likeness(entry: Entry) -> float:
        return SequenceMatcher(None, entry.english.split(), english.split(), False).ratio()

    best = max(entries, key=likeness, default=None)
    return best if best and likeness(best) >= _LEAST_LIKENESS else None


def _pages_named(paths: Sequence[Path]) -> tuple[Path, list[Path]]:
    """A page may be named by its own path, by its sidecar's, or by a folder of either."""
    root = checkout_around(paths[0].resolve() if paths else Path.cwd())
    if not root or not has_chinese_edition(root):
        raise InputError("Only the book's own pages are translated. Run this in a clone of it.")
    pages, chosen = [*book_pages(root), root / Path(SIDECAR).name], []
    for path in paths:
        within = path.resolve()
        found = [
            page
            for page in pages
            if page.is_relative_to(within) or sidecar_of(page, root).is_relative_to(within)
        ]
        if not found:
            raise InputError(f"{path} is no page of the book, and holds none.")
        chosen += found
    return root, list(dict.fromkeys(chosen)) or pages
