"""What an instruction does, in one sentence, and the first architecture that has it."""

import re
from collections import ChainMap
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from string import Formatter
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from inspector.model.architecture import Arch
from inspector.model.record import Record
from inspector.reference import load_table
from inspector.reference.matrix_products import ptx_product, sass_product
from inspector.reference.type_nouns import type_noun

_T = TypeVar("_T")

_UNKNOWN = "Unknown: cuinspect has no entry for this instruction."
_NUMBERS = {2: "two", 4: "four", 8: "eight"}
_WIDTHS = {"v2": 2, "v4": 4, "v8": 8}
_ACCESSES = {"ld": "load", "st": "store"}
_TYPE_SLOTS = {"value", "values", "result", "amount"}
_SHAPE = re.compile(r"m(\d+)n(\d+)(?:k(\d+))?")


class Explanation(Record):
    sentence: str  # `backticks` mark code
    link: str | None = None
    since: Arch | None = None  # None where every architecture has it, or where that is not known
    kind: str = "other"  # its category in the instruction mix: "memory", "float", "control" and so on
    is_known: bool = True


def explain(opcode: str, language: Literal["ptx", "sass"] = "ptx", operands: int = 0) -> Explanation:
    """`opcode` has its modifiers and no guard: `ld.global.nc.v4.f32`, `IMAD.WIDE.U32`. `operands` is a count."""
    return _explain_ptx(opcode, operands) if language == "ptx" else _explain_sass(opcode)


class _Entry(Record):
    name: str
    sentence: str
    kind: str
    anchor: str = ""


@cache
def _ptx_entries() -> list[_Entry]:
    table = load_table("ptx")
    entries = []
    for family in table["family"]:
        for name, sentence in family["sentences"].items():
            anchor = family["section"]
            if not family.get("section_only"):
                anchor += "-" + table["anchors"].get(name, re.sub(r"[._]", "-", name))
            entries.append(_Entry(name, sentence, family["kind"], anchor))
    return entries


@cache
def _sass_entries() -> list[_Entry]:
    kinds = load_table("sass")["sentences"]
    return [_Entry(name, sentence, kind) for kind, entries in kinds.items() for name, sentence in entries.items()]


def _find_entry(parts: list[str], entries: list[_Entry]) -> tuple[_Entry, list[str]] | None:
    """The entry whose name covers most of the opcode, and the modifiers that are left."""
    stems = {*parts[1:], *(part.partition("::")[0] for part in parts[1:])}
    named = ((entry.name.split("."), entry) for entry in entries if entry.name.startswith(parts[0]))
    fitting = [(words, entry) for words, entry in named if words[0] == parts[0] and stems >= set(words[1:])]
    if not fitting:
        return None
    words, entry = max(fitting, key=lambda pair: len(pair[0]))
    return entry, [part for part in parts[1:] if part.partition("::")[0] not in words[1:]]


def _slots(sentence: str) -> list[str]:
    return [slot for _, slot, _, _ in Formatter().parse(sentence) if slot]


def _groups_for(name: str, groups: dict[str, _T]) -> list[_T]:
    """The groups whose key matches this instruction. A key is a space-separated list of glob patterns."""
    return [group for key, group in groups.items() if any(fnmatchcase(name, pattern) for pattern in key.split())]


def _sentence(entry: _Entry, modifiers: list[str], table: dict[str, Any], words: dict[str, str]) -> str:
    """Each modifier fills a slot in the sentence, adds a clause to it, or is listed as not decoded.

    An undecoded modifier may change what the instruction does. Unless the table lists it as harmless, the sentence
    then only says which instruction this is a variant of.
    """
    name, left = entry.name.partition(".")[0], list(modifiers)
    for slot in _slots(entry.sentence):
        if slot not in words:
            choices = table["slots"][slot]
            chosen = next((modifier for modifier in left if modifier in choices), "")
            words[slot] = choices[chosen]
            left = [modifier for modifier in left if modifier != chosen]
    known = ChainMap(*_groups_for(name, table["clauses"]), dict.fromkeys(table["slots"].get("space", ()), ""))
    clauses = {modifier: _tile_clause(modifier) or known.get(modifier) for modifier in left}
    undecoded = [modifier for modifier, clause in clauses.items() if clause is None]
    harmless = [pattern for patterns in _groups_for(name, table["harmless"]) for pattern in patterns]
    action = entry.sentence.format_map(words)
    if all(any(fnmatchcase(modifier, pattern) for pattern in harmless) for modifier in undecoded):
        sentence = ", ".join([action, *filter(None, clauses.values())])
    else:
        sentence = f"A variant of the instruction that {_uncapitalised(action)}"
    listed = ", ".join(f"`.{modifier}`" for modifier in undecoded)
    return sentence + (f" (not decoded: {listed})." if undecoded else ".")


def _tile_clause(modifier: str) -> str | None:
    shape = _SHAPE.fullmatch(modifier)
    return "on a tile of " + " by ".join(filter(None, shape.groups())) if shape else None


def _uncapitalised(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]


def _with_article(noun: str | None) -> str:
    return f"{'an' if noun[0] in 'u8' else 'a'} {noun}" if noun else "a value"


def _type_words(name: str, types: list[str], width: int) -> dict[str, str]:
    first, last = (types[0], types[-1]) if types else ("", "")
    values = type_noun(last, plural=True) or "values"
    amount = value = _with_article(type_noun(last))
    if name == "cvt" and first.endswith(("x2", "x4")) and "x" not in last:
        value = f"{_NUMBERS[int(first[-1])]} {values}"
    if width > 1:
        amount = f"{_NUMBERS[width]} {values}"
        if (access := _ACCESSES.get(name[:2])) and (bits := re.fullmatch(r"[bsuf](\d+)", last)):
            amount += f" in one {width * int(bits[1]) // 8}-byte {access}"
    return {"value": value, "values": values, "result": _with_article(type_noun(first)), "amount": amount}


def _ptx_sentence(entry: _Entry, modifiers: list[str], types: list[str]) -> str:
    """A type or vector width is consumed only if the sentence has a slot for it."""
    table, slots = load_table("ptx"), set(_slots(entry.sentence))
    if len(set(types)) > 1 and entry.name not in table["two_types"] and slots & _TYPE_SLOTS:
        if len(types) == 2 and types[0] == "f32" and entry.name in table["mixed_precision"]:
            entry = replace(entry, sentence=table["mixed_precision"][entry.name])
        else:
            types = []
    vector = next((modifier for modifier in modifiers if modifier in _WIDTHS and "amount" in slots), "")
    others = [modifier for modifier in modifiers if modifier not in types and modifier != vector]
    words = _type_words(entry.name, types, _WIDTHS.get(vector, 1))
    return _sentence(entry, others, load_table("ptx_modifiers"), words)


@lru_cache(maxsize=4096)
def _explain_ptx(opcode: str, operands: int = 0) -> Explanation:
    table = load_table("ptx")
    found = _find_entry(opcode.split("."), _ptx_entries())
    if found is None:
        return Explanation(_UNKNOWN, table["page"], is_known=False)
    entry, modifiers = found
    types = [modifier for modifier in modifiers if type_noun(modifier)]
    product, modifiers = ptx_product(entry.name, modifiers)
    sentence = _ptx_sentence(replace(entry, sentence=entry.sentence + product), modifiers, types)
    kind, anchor = entry.kind, entry.anchor
    is_floating = bool(types) and types[-1].startswith(("f", "bf", "e"))
    if is_floating and entry.name in table["by_type"]:
        is_half = "16" in types[0] and "16" in types[-1]
        section = "half-precision-floating-point-instructions" if is_half else "floating-point-instructions"
        kind, anchor = "float", f"{section}-{entry.name}"
    if kind == "float" and "f64" in types:
        kind = "double"
    needs = [name for name, patterns in table["since"].items() if re.search("|".join(patterns), opcode)]
    for form in table["longer_forms"]:
        if operands >= form["operands"] and re.search(form["pattern"], opcode):
            needs.append(form["since"])
            sentence += f" With {form['with']}, it needs {form['since']}."
    since = max(filter(None, map(Arch.named, needs)), default=None)
    return Explanation(sentence, f"{table['page']}#{anchor}", since, kind)


@lru_cache(maxsize=4096)
def _explain_sass(opcode: str) -> Explanation:
    table = load_table("sass")
    name, *modifiers = opcode.split(".")
    is_uniform = name.startswith("U") and name[1:] in table["uniform"]
    found = _find_entry([name[1:] if is_uniform else name, *modifiers], _sass_entries())
    if found is None:
        return Explanation(_UNKNOWN, table["page"], is_known=False)
    entry, modifiers = found
    product, modifiers = sass_product(name, modifiers)
    sentence = _sentence(replace(entry, sentence=entry.sentence + product), modifiers, table, {})
    if is_uniform:
        sentence = f"Uniform (once per warp): {_uncapitalised(sentence)}"
    since = next((Arch.named(arch) for arch, names in table["since"].items() if name in names), None)
    return Explanation(sentence, table["page"], since, entry.kind)
