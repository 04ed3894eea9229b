"""What the words in a listing, a stub or a binary mean. Each is explained once."""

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
    """Instructions, then special registers, then directives."""
    most_operands: dict[tuple[Literal["ptx", "sass"], str], int] = {}
    code, declarations = [], []
    rows = {(each.language == "sass", row.is_instruction, row.text) for each in listings for row in each.rows}
    for is_sass, is_instruction, text in rows:
        if is_instruction and (match := _OPCODE.match(text)):
            language: Literal["ptx", "sass"] = "sass" if is_sass else "ptx"
            operands = 0 if is_sass else len(split_commas(match[2]))
            most_operands[language, match[1]] = max(operands, most_operands.get((language, match[1]), 0))
            code.append(text)
        else:
            declarations.append(text.partition("=")[0])
    names = {name: explain_register(name) for name in sorted(set(_REGISTER.findall("\n".join(code))))}
    names |= {name: explain_directive(name) for name in sorted(set(_DIRECTIVE.findall("\n".join(declarations))))}
    terms = {opcode: explain(opcode, language, most) for (language, opcode), most in sorted(most_operands.items())}
    # Inline assembly names registers as it likes, but only the hardware's start with SR_.
    return terms | {name: said for name, said in names.items() if said.is_known or name.startswith("SR_")}


def since_text(explanation: Explanation, term: str) -> str:
    if explanation.since and term[0].isupper() and "." in term:  # a SASS modifier may be newer than its opcode
        return f"{explanation.since} ({term.partition('.')[0]})"
    if explanation.since:
        return str(explanation.since)
    return "all" if explanation.is_known and term[0].islower() else ""


def listing_glossary(listings: Iterable[Listing]) -> list[Block]:
    terms = listing_terms(listings)
    sass_page = explain("NOP", "sass").link  # one page has them all

    def meaning(said: Explanation) -> str:
        return said.sentence if said.link in (None, sass_page) else f"{said.sentence} {said.link}"

    rows = tuple((f"`{term}`", since_text(said, term), meaning(said)) for term, said in terms.items())
    blocks: list[Block] = [Table(("Term", "Since", "Meaning"), rows)]
    if any(said.link == sass_page for said in terms.values()):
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
    rows = tuple((f"`{name}`", said.sentence) for name, said in entries.items())
    return [Group(title, (Table((header, "Meaning"), rows),), folded=True)] if rows else []
