"""The explorer's own words, in the page's language. The translator's messages stay in English."""

from collections.abc import Iterable
from contextvars import ContextVar

# By their English. The build finds each string that is typed right into a call of `say`.
TRANSLATED: ContextVar[dict[str, str] | None] = ContextVar("translated", default=None)


def say(english: str, **values: object) -> str:
    return (TRANSLATED.get() or {}).get(english, english).format(**values)


def sentences(*parts: str) -> str:
    """Chinese puts no space after its full stop."""
    return " ".join(filter(None, parts)).replace("。 ", "。")


def listed(parts: Iterable[str]) -> str:
    return ("，" if TRANSLATED.get() else ", ").join(parts)
