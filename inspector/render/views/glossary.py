"""Glossaries of the opcodes, registers, directives and generated names that appear in a view."""

import re
from collections.abc import Iterable
from typing import Literal

from inspector.formats.brackets import split_commas
from inspector.model.program import HostSide, Inspection
from inspector.reference.glossary import explain_directive, explain_name, explain_register
from inspector.reference.instructions import Explanation, explain
from inspector.render.blocks import Block, Group, Listing, Table, Text

Terms = dict[str, Explanation]

_OPCODE = re.compile(r"\s*(?:@\S+ )?([^\s;]+)([^;]*)")
_REGISTER = re.compile(r"%[a-z_]{3,}\w*|%pm\d\w*|\bSR_\w+|\b(?:SRZ|U?RZ|U?PT)\b")
_DIRECTIVE = re.compile(r"(?<!\w)\.[a-z_]+\b")
_GENERATED_CALL = re.compile(
    r"\b(?:__cuda[A-Z]|cudaLaunch|__nv_|__sti_|__(?:wrapper__)?device_stub_|atexit)\w*(?=\s*[(<)])"
)


def listing_terms(listings: Iterable[Listing]) -> Terms:
    """Explains each term in the listings: instructions first, then special registers, then directives."""
    max_operands: dict[tuple[Literal["ptx", "sass"], str], int] = {}
    code, declarations = [], []
    rows = {(each.language == "sass", row.is_instruction, row.text) for each in listings for row in each.rows}
    for is_sass, is_instruction, text in rows:
        if is_instruction and (match := _OPCODE.match(text)):
            language: Literal["ptx", "sass"] = "sass" if is_sass else "ptx"
            operands = 0 if is_sass else len(split_commas(match[2]))
            max_operands[language, match[1]] = max(operands, max_operands.get((language, match[1]), 0))
            code.append(text)
        else:
            declarations.append(text.partition("=")[0])
    names = {name: explain_register(name) for name in sorted(set(_REGISTER.findall("\n".join(code))))}
    names |= {name: explain_directive(name) for name in sorted(set(_DIRECTIVE.findall("\n".join(declarations))))}
    terms = {opcode: explain(opcode, language, most) for (language, opcode), most in sorted(max_operands.items())}
    # Inline assembly can declare any %name, so an unknown one is dropped. An SR_ name is always a special register.
    return terms | {name: entry for name, entry in names.items() if entry.is_known or name.startswith("SR_")}


def since_text(entry: Explanation, term: str) -> str:
    """The first architecture that has `term`. PTX opcodes are in lower case, and SASS opcodes in upper case."""
    if entry.since and term[0].isupper() and "." in term:  # a SASS modifier may be newer than its opcode
        return f"{entry.since} ({term.partition('.')[0]})"
    if entry.since:
        return str(entry.since)
    return "all" if entry.is_known and term[0].islower() else ""


def listing_glossary(listings: Iterable[Listing]) -> list[Block]:
    terms = listing_terms(listings)
    sass_page = explain("NOP", "sass").link  # all SASS opcodes share one page

    def meaning(entry: Explanation) -> str:
        return entry.sentence if entry.link in (None, sass_page) else f"{entry.sentence} {entry.link}"

    rows = tuple((f"`{term}`", since_text(entry, term), meaning(entry)) for term, entry in terms.items())
    blocks: list[Block] = [Table(("Term", "Since", "Meaning"), rows)]
    if any(entry.link == sass_page for entry in terms.values()):
        blocks.append(Text(f"NVIDIA lists the SASS opcodes at {sass_page}", "muted"))
    return [Group("What the terms mean", tuple(blocks), folded=True)] if rows else []


def stub_glossary(code: Iterable[str]) -> list[Block]:
    names = _GENERATED_CALL.findall("\n".join(code))
    return _glossary("What the macros and functions do", "Name", "runtime", names)


def host_code(host: HostSide, *, with_registration: bool) -> list[str]:
    stubs = [part for stub in host.stubs for part in (stub.callers, stub.text, stub.expanded or "", stub.registration)]
    return [*stubs, host.registration, host.registration_expanded or ""] if with_registration else stubs


def section_glossary(inspection: Inspection) -> list[Block]:
    names = (section.name for image in inspection.images for section in image.sections)
    return _glossary("What the sections hold", "Section", "sections", names)


def field_glossary(inspection: Inspection) -> list[Block]:
    listing = inspection.fatbin.listing if inspection.fatbin else None
    names = re.findall(r"(?m)^(?!member )([A-Za-z][\w ]*?)(?: =.*|:)?$", listing or "")
    return _glossary("What the fields mean", "Field", "fields", names)


def _glossary(
    title: str, header: str, topic: Literal["sections", "fields", "runtime"], names: Iterable[str]
) -> list[Block]:
    entries = dict(explain_name(topic, name) for name in dict.fromkeys(names))
    rows = tuple((f"`{name}`", entry.sentence) for name, entry in entries.items())
    return [Group(title, (Table((header, "Meaning"), rows),), folded=True)] if rows else []
