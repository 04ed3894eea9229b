"""Helpers for building English sentences."""

from collections.abc import Iterable, Sequence

from inspector.model.findings import ThreadIndex
from inspector.model.source import Location

ACCESS_VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def join(items: Iterable[str], limit: int = 4) -> str:
    """`a, b and c`, with a long tail folded into a count."""
    unique = list(dict.fromkeys(items))
    if len(unique) > limit:
        unique[limit - 1 :] = [f"{len(unique) - limit + 1:,} more"]
    return " and ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))


def quoted(names: Iterable[str], limit: int = 4) -> str:
    return join((f"`{name}`" for name in names), limit)


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def sentences(*parts: str) -> str:
    """Joins the parts that are not empty."""
    return " ".join(filter(None, parts))


def line_text(at: Location, file: str | None) -> str:
    """`line 7` for a line of `file`, and `other.cuh:7` for any other."""
    return f"line {at.line}" if at.file == file else str(at)


def index_text(index: Sequence[int]) -> str:
    return f"{index[0]:,}" if len(index) == 1 else f"({', '.join(map(str, index))})"


def thread_text(index: ThreadIndex) -> str:
    return f"thread {index_text(index.thread)} of block {index_text(index.block)}"


def times(number: int) -> str:
    return "twice" if number == 2 else f"{number:,} times"


def assumptions_line(sentences: Iterable[str]) -> str:
    """Merges the sentences that share a label: `Assumed: a.` and `Assumed: b.` become `Assumed: a, b.`"""
    merged: dict[str, list[str]] = {}
    for text in dict.fromkeys(sentences):
        label, _, value = text.removesuffix(".").partition(": ")
        merged.setdefault(label, []).append(value)
    return " ".join(
        f"{label}: {', '.join(values)}." if any(values) else f"{label}." for label, values in merged.items()
    )
