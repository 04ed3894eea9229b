"""Explains the terms in pasted compiler output, using the report's glossary."""

import re

from inspector.formats.nvcc.diagnostics import parse_diagnostics
from inspector.model.program import Fatbin, Inspection
from inspector.reference.hints import error_hint
from inspector.render.blocks import Block, Group, Listing, ListingRow, Text
from inspector.render.html.chapter import Fold
from inspector.render.views.glossary import Terms, field_glossary, listing_terms, stub_glossary
from inspector.teach.listings.pasted import statements
from inspector.teach.read.classify import unwrapped_messages
from inspector.teach.read.document import Snippet

_INSTRUCTION = re.compile(r"(?:@\S+ )?[A-Za-z][\w.:]*(?: .*)?;")


def explain_pasted(pasted: Snippet) -> list[Fold]:
    blocks: list[Block] = []
    terms: Terms = {}
    if pasted.kind == "diagnostics":
        hints = (error_hint(said.message) for said in parse_diagnostics(unwrapped_messages(pasted.text), ""))
        blocks = [Text(hint) for hint in dict.fromkeys(hints) if hint]
    elif pasted.kind == "stub":
        blocks = _untitled(stub_glossary([pasted.text]))
    elif pasted.kind == "fatbin":
        blocks = _untitled(field_glossary(Inspection("", fatbin=Fatbin(0, 0, pasted.text))))
    else:
        texts = statements(pasted.text, pasted.kind)
        rows = tuple(ListingRow(text, is_instruction=bool(_INSTRUCTION.fullmatch(text))) for text in texts)
        terms = listing_terms([Listing("sass" if pasted.kind == "sass" else "ptx", "", None, rows)])
    return [Fold("Explanation", blocks, terms)] if blocks or terms else []


def _untitled(groups: list[Block]) -> list[Block]:
    return [block for group in groups if isinstance(group, Group) for block in group.blocks]
