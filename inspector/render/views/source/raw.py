"""The PTX and the stub file, exactly as the toolkit wrote them."""

from inspector.model.program import Inspection
from inspector.render.blocks import Block, Code, Group
from inspector.render.words import shorten

_LONGEST = 200_000  # characters


def raw_view(inspection: Inspection) -> list[Block]:
    files = [(f"PTX for {t.arch}", t.ptx_text, t.arch) for t in inspection.targets if t.ptx_text]
    stub = [(inspection.host.stub_name, inspection.host.stub_file, None)] if inspection.host else []
    return [
        Group(
            title + (f" (the first {_LONGEST:,} characters)" if len(text) > _LONGEST else ""),
            (Code(shorten(text, _LONGEST)),),
            arch,
            folded=True,
        )
        for title, text, arch in (*files, *stub)
    ]
