"""Short names for kernels. From a long list of template arguments, only those that distinguish them are kept.

lib::Kernel<lib::Gemm<lib::Mma<lib::Shape<128, 64, 16>, …>, …>>  ->  Kernel<Gemm<… Shape<128, 64, 16> …>>
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby, zip_longest

from inspector.formats.names import parse_name, split_template
from inspector.model.program import Kernel
from inspector.render.words import shorten

_LONGEST_WHOLE = 56  # characters of a name that is shown as it is
_LONGEST_ARGUMENT = 28
_LONGEST_PARAMETERS = 40
_LONGEST_IDENTIFIER = 160  # CUTLASS's generated names differ only at their ends
_MOST_TEMPLATES = 30_000  # nested in the names of one family; comparing more would take seconds
_SCOPE = re.compile(r"(?:\b\w++|\(anonymous namespace\))::")

_Path = tuple[int, ...]  # from a name to one of its arguments, and on to one of that argument's

_split = lru_cache(maxsize=4096)(split_template)


def short_names(kernels: Iterable[Kernel]) -> dict[str, str]:
    """A unique display name for each kernel, by symbol."""
    titles = {kernel.symbol: kernel.title for kernel in kernels}
    names = short_titles(titles.values())
    return _made_distinct({symbol: names[title] for symbol, title in titles.items()})


def short_titles(titles: Iterable[str]) -> dict[str, str]:
    """A display name for each full name. Overloads share theirs."""
    families = defaultdict(list)
    for title in dict.fromkeys(titles):
        families[title.partition("<")[0]].append(title)
    bare = Counter(map(_unscoped, families))
    names: dict[str, str] = {}
    for head, members in families.items():
        if max(map(len, members)) <= _LONGEST_WHOLE or sum(title.count("<") for title in members) > _MOST_TEMPLATES:
            names |= {title: title for title in members}
        else:
            names |= _abridged(members, _unscoped(head) if bare[_unscoped(head)] == 1 else head)
    return names


def with_short_names(sentence: str, kernels: Iterable[Kernel], names: dict[str, str]) -> str:
    """Replaces the full names of these kernels in a sentence with their short names."""
    for kernel in kernels:
        if len(kernel.title) > _LONGEST_WHOLE:
            sentence = sentence.replace(f"`{kernel.title}`", f"`{names[kernel.symbol]}`")
    return sentence


def _abridged(titles: list[str], head: str) -> dict[str, str]:
    distinguishing = _distinguishing_paths(titles)
    names = {}
    for title in titles:
        arguments = [_argument(title, index, distinguishing) for index in range(len(_split(title)[1]))]
        shown: list[str] = []
        for text, run in groupby(arguments):
            shown += [text] if text == "…" else run
        names[title] = f"{head}<{', '.join(shown)}>" if shown else head
    return names


def _argument(title: str, index: int, distinguishing: list[_Path]) -> str:
    """One template argument, or `…`. The first is always shown, because it often says what the kernel is."""
    inner = [_label(text) for path in distinguishing if path[0] == index and path[1:] and (text := _at(title, path))]
    whole = _at(title, (index,))
    if inner and len(_unscoped(whole)) > _LONGEST_ARGUMENT:
        return f"{_unscoped(_split(whole)[0])}<… {', '.join(inner)} …>"
    return _label(whole) if inner or index == 0 or (index,) in distinguishing else "…"


def _distinguishing_paths(titles: list[str]) -> list[_Path]:
    """Every top-level argument that differs, plus the shallowest nested ones needed to make the names unique."""
    seen: dict[str, tuple[str, ...]] = dict.fromkeys(titles, ())
    distinguishing: list[_Path] = []
    pending = deque[tuple[_Path, dict[str, str]]]([((), {title: title for title in titles})])
    while pending:
        path, texts = pending.popleft()
        parts = len(set(seen.values()))
        if len(path) == 1 and len(set(texts.values())) > 1:
            distinguishing.append(path)
        if path:
            extended = {title: (*seen[title], _label(text)) for title, text in texts.items()}
            if len(set(extended.values())) > parts:
                seen, parts = extended, len(set(extended.values()))
                distinguishing.append(path)
        if not path or len({(seen[title], text) for title, text in texts.items()}) > parts:
            arguments = zip_longest(*(_split(text)[1] for text in texts.values()), fillvalue="")
            pending += (((*path, index), dict(zip(titles, own, strict=True))) for index, own in enumerate(arguments))
    return sorted(set(distinguishing))


def _at(text: str, path: _Path) -> str:
    for index in path:
        text = "".join(_split(text)[1][index : index + 1])
    return text


@lru_cache(maxsize=4096)
def _label(argument: str) -> str:
    if len(whole := _unscoped(argument)) <= _LONGEST_ARGUMENT:
        return whole
    head, arguments = _split(argument)
    return shorten(_unscoped(head), _LONGEST_IDENTIFIER) + ("<…>" if arguments else "")


def _unscoped(text: str) -> str:
    return _SCOPE.sub("", text)


def _made_distinct(names: dict[str, str]) -> dict[str, str]:
    """Overloads get their parameters, or a number where those are long or identical."""
    sharing = defaultdict(list)
    for symbol, name in names.items():
        sharing[name].append(symbol)
    for name, symbols in sharing.items():
        if len(symbols) > 1:
            endings = [f"({', '.join(parse_name(symbol).parameters or ())})" for symbol in symbols]
            if len(set(endings)) < len(symbols) or max(map(len, endings)) > _LONGEST_PARAMETERS:
                endings = [f" #{number}" for number in range(1, len(symbols) + 1)]
            names |= {symbol: name + ending for symbol, ending in zip(symbols, endings, strict=True)}
    return names
