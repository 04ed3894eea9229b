"""Compares compiler output that an author pasted with what the installed toolkit produces."""

import re
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz, process

from inspector.formats.comments import blank_comments
from inspector.formats.nvcc.diagnostics import parse_diagnostics
from inspector.model.program import Inspection, Target
from inspector.model.record import Record
from inspector.render.words import count
from inspector.teach.listings.quoted_ptx import first_mismatch
from inspector.teach.listings.results import ListingResult
from inspector.teach.read.classify import unwrapped_messages
from inspector.teach.read.document import Document, Snippet

_MAX_DIFFERENCES = 8
_CLOSE_ENOUGH = 72  # percent
_NUMBERED = re.compile(r"(%[a-z]+|\bU?[RP]|\$?L_*BB|__local_depot|\b__T|callseq )[\d_]+|\.reuse")
_HEADER = re.compile(r"^[ \t]*\.(version|target|address_size)\s+([\w.]+)", re.M)


class PasteCheck(Record):
    """The result of one comparison. `against` is None if there was no listing to compare with."""

    against: ListingResult | None
    differences: tuple[str, ...] = ()
    current: str = ""  # the installed toolkit's output


class _FatbinEntry(Record):
    kind: str
    fields: dict[str, str]


def check_all_pasted(document: Document, results: Sequence[ListingResult], toolkit: str) -> dict[Snippet, PasteCheck]:
    pasted = (snippet for snippet in document.snippets if snippet.kind not in ("listing", "other"))
    return {snippet: _check(snippet, results, toolkit) for snippet in pasted}


def _check(pasted: Snippet, results: Sequence[ListingResult], toolkit: str) -> PasteCheck:
    subject = _subject(pasted, results)
    if subject is None or subject.inspection is None or (subject.is_guess and subject.status == "compiled"):
        return PasteCheck(None)
    inspection = subject.inspection
    if pasted.kind == "diagnostics":
        current = "\n\n".join(diagnostic.detail for diagnostic in inspection.diagnostics)
        differences = list(_iter_message_differences(pasted.text, inspection, toolkit))
    elif current := _current_output(pasted, inspection):
        compare = _iter_fatbin_differences if pasted.kind == "fatbin" else _iter_code_differences
        differences = list(dict.fromkeys(compare(pasted, current, toolkit)))
        if pasted.kind == "ptx" and not differences:
            differences = list(_iter_dataflow_differences(pasted, inspection, toolkit))
    else:
        return PasteCheck(None)
    if len(differences) > _MAX_DIFFERENCES:
        differences[_MAX_DIFFERENCES - 1 :] = [f"and {len(differences) - _MAX_DIFFERENCES + 1} more"]
    return PasteCheck(subject, tuple(differences), current)


def _subject(pasted: Snippet, results: Sequence[ListingResult]) -> ListingResult | None:
    """The nearest listing whose file or kernel the quotation names, or else the one just above it."""
    above = [result for result in reversed(results) if result.listing.line < pasted.line]
    below = [result for result in results if result.listing.line > pasted.line]
    words = set(re.findall(r"[\w.]+", pasted.text)) | set(re.findall(r"_Z\w+", pasted.text))
    for result in (*above, *below):
        if result.inspection and result.status != "fragment":
            names = {result.inspection.name, *(kernel.symbol for kernel in result.inspection.kernels)}
            if words & names and (pasted.kind == "diagnostics" or result.status == "compiled"):
                return result
    if pasted.kind == "diagnostics":
        return above[0] if above and above[0].status != "fragment" else None
    return next((o for o in above if o.status == "compiled" and o.inspection and o.inspection.kernels), None)


def _current_output(pasted: Snippet, inspection: Inspection) -> str:
    if pasted.kind == "fatbin":
        return (inspection.fatbin and inspection.fatbin.listing) or ""
    if pasted.kind == "stub":
        texts: list[str | None] = [launch.rewritten for launch in inspection.launches]
        if host := inspection.host:
            texts += [text for stub in host.stubs for text in (stub.callers, stub.text, stub.expanded)]
            texts.append(host.registration)
        return "\n".join(filter(None, texts))
    if not inspection.targets:
        return ""
    target = _target_of(pasted, inspection)
    if pasted.kind == "ptx":
        return target.ptx_text or ""
    return "\n".join(str(statement) for function in target.sass or () for statement in function.body)


def _target_of(pasted: Snippet, inspection: Inspection) -> Target:
    return next((target for target in inspection.targets if str(target.arch) in pasted.text), inspection.targets[0])


def _iter_dataflow_differences(pasted: Snippet, inspection: Inspection, toolkit: str) -> Iterator[str]:
    module = _target_of(pasted, inspection).ptx
    if module and (mismatch := first_mismatch(statements(pasted.text, "ptx"), module)):
        yield f"quoted `{_shortened(mismatch)}`; {toolkit} has it with other operands or in another order"


def statements(text: str, kind: str) -> list[str]:
    text = blank_comments(text)
    pieces = re.findall(r"[^;{}]+", text) if kind == "stub" else text.split("\n")
    collapsed = (" ".join(piece.split()) for piece in pieces)
    return [statement for statement in collapsed if statement.strip(".…(){};")]


def _plain(statement: str) -> str:
    """Normalises a statement by removing white space and the numbers of registers and labels."""
    return re.sub(r"\s", "", _NUMBERED.sub(r"\1", statement)).rstrip(";")


def _iter_code_differences(pasted: Snippet, current: str, toolkit: str) -> Iterator[str]:
    header = dict(_HEADER.findall(current))
    for name, value in _HEADER.findall(pasted.text):
        if header.get(name, value) != value:
            yield f"quoted `.{name} {value}`; {toolkit} gives {header[name]}"
    known = {_plain(statement): statement for statement in statements(current, pasted.kind)}
    whole = "".join(known)
    for statement in statements(pasted.text, pasted.kind):
        plain = _plain(statement)
        is_abridged = "..." in statement or "…" in statement
        if plain in known or is_abridged or re.match(r"\.(?:version|target|loc|file)\b|#", statement):
            continue
        # An author may break lines differently, or quote one call of a stub. A signature must match in full.
        may_be_part = not re.match(r"void\b|static\b", statement) if pasted.kind == "stub" else statement[-1] != ";"
        if may_be_part and plain in whole:
            continue
        said = f"quoted `{_shortened(statement)}`"
        if nearest := _nearest(plain, list(known)):
            yield f"{said}; the closest line from {toolkit} is `{_shortened(known[nearest])}`"
        else:
            yield f"{said}; {toolkit} gives no such line"


def _nearest(statement: str, known: list[str]) -> str | None:
    if longer := next((other for other in known if statement in other), None):
        return longer
    closest = process.extractOne(statement, known, scorer=fuzz.ratio, score_cutoff=_CLOSE_ENOUGH)
    return closest[0] if closest else None


def _shortened(statement: str) -> str:
    """Shortens a long statement to its start and end."""
    text = statement.rstrip("; ")
    return text if len(text) <= 100 else f"{text[:45].rpartition(' ')[0]} … {text[-30:].partition(' ')[2]}"


def _iter_fatbin_entries(text: str) -> Iterator[_FatbinEntry]:
    for kind, body in re.findall(r"(?s)Fatbin (\w+) code:(.*?)(?=Fatbin \w+ code:|\Z)", text):
        yield _FatbinEntry(kind, dict(re.findall(r"(?m)^[ \t]*(\w[\w ]*?) = (.*?)\s*$", body)))


def _iter_fatbin_differences(pasted: Snippet, current: str, toolkit: str) -> Iterator[str]:
    for quoted in _iter_fatbin_entries(pasted.text):
        same_kind = [entry.fields for entry in _iter_fatbin_entries(current) if entry.kind == quoted.kind]
        if not same_kind:
            yield f"quoted an entry of {quoted.kind} code; {toolkit} gives none"
            continue
        found = next((fields for fields in same_kind if fields.get("arch") == quoted.fields.get("arch")), same_kind[0])
        for name, value in quoted.fields.items():
            if found.get(name) != value:
                now = found.get(name, "no such field")
                yield f"quoted `{name} = {value}` for the {quoted.kind} code; {toolkit} gives {now}"


def _iter_message_differences(text: str, inspection: Inspection, toolkit: str) -> Iterator[str]:
    def wording(message: str) -> str:
        return re.sub(r"[\s'\"\u2018-\u201d]", "", message)

    for quoted in parse_diagnostics(unwrapped_messages(text), ""):
        same = [found for found in inspection.diagnostics if wording(quoted.message) in wording(found.message)]
        others = [found.message for found in inspection.diagnostics if found.severity == quoted.severity]
        said = f"quoted `{' '.join(quoted.message.split())}`"
        if not same and others:
            nearest = max(others, key=lambda message: fuzz.ratio(message, quoted.message))
            yield f"{said}; {toolkit} gives {count(len(others), quoted.severity)}, of which the closest is `{nearest}`"
        elif not same:
            yield f"{said}; {toolkit} gives no {quoted.severity}"
        elif quoted.at and (lines := [found.at.line for found in same if found.at]) and quoted.at.line not in lines:
            yield f"quoted at line {quoted.at.line}; {toolkit} gives it at line {lines[0]}"
