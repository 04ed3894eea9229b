"""What the parts of a pasted quotation mean. The facts are the reference layer's."""

from inspector.render.blocks import Block
from inspector.teach.document import Snippet


def explain_pasted(pasted: Snippet) -> list[Block]:
    return []
