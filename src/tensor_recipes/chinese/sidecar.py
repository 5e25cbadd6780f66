"""The file under `zh/` that holds one page's Chinese. It reads as Markdown:

    <!-- 5d41402a -->
    > The English passage, for whoever reviews it.

    中文。

The key is a hash of the English, so a translation is never shown for other words than its own.
"""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from tensor_recipes.errors import InputError
from tensor_recipes.recipes import markdown_in

STALE = "stale"  # Its Chinese was written for an earlier wording of the English.
UNUSED = "unused"  # Its English has left the page.

_KEY_LINE = re.compile(rf"^<!-- *([0-9a-f]{{8}})(?: +({STALE}|{UNUSED}))? *--> *$\n?", re.M)
_QUOTE = re.compile(r"\s*(?:> ?(.*))?")
_WIDE = "\u2014\u2018-\u201d\u2026\u3000-\u9fff\uff00-\uffef"


@dataclass(frozen=True)
class Entry:
    key: str
    english: str
    chinese: str = ""
    mark: str = ""


def key_of(english: str) -> str:
    return hashlib.sha256(english.encode()).hexdigest()[:8]


def sidecar_of(page: Path, root: Path) -> Path:
    return root / "zh" / page.relative_to(root).with_suffix(".md")


def all_sidecars(root: Path) -> list[Path]:
    return markdown_in(root / "zh/book") + markdown_in(root / "zh/notebooks")


def read_sidecar(path: Path) -> dict[str, Entry]:
    """Refuses a file that could not be written again without losing some of it."""
    if not path.exists():
        return {}
    try:
        before, *fields = _KEY_LINE.split(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8. Save it again in that encoding.") from error
    if before.strip():
        raise InputError(f"{path} has text before its first key: {before.strip()[:60]}")
    entries: dict[str, Entry] = {}
    for key, mark, body in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        quote = _QUOTE.match(body)
        assert quote
        chinese = body[quote.end() :]
        if stray := re.search(r"^(?:<!--|>|<{7}|={7}).*", chinese, re.M):
            raise InputError(f"{path}: cannot read this line under {key}: {stray[0][:60]}")
        if key in entries:
            raise InputError(f"{path} has the key {key} twice. Delete one of the two entries.")
        entries[key] = Entry(key, (quote[1] or "").strip(), _unwrapped(chinese), mark or "")
    return entries


def write_sidecar(path: Path, entries: list[Entry]) -> None:
    text = "\n".join(
        f"<!-- {f'{entry.key} {entry.mark}'.strip()} -->\n> {entry.english}\n\n{entry.chinese}\n"
        for entry in entries
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")  # An interrupted run must not cut the file short.
    draft.write_text(text, encoding="utf-8", newline="\n")
    draft.replace(path)


def _unwrapped(chinese: str) -> str:
    """On a page, a line break between two characters would show as a space."""
    between_characters = rf"(?<=[{_WIDE}])\s*\n\s*(?=[{_WIDE}*\[])|(?<=[，。；：、？！])\s*\n\s*"
    return re.sub(r"\s*\n\s*", " ", re.sub(between_characters, "", chinese.strip()))
