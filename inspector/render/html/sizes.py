"""The page of `diff --sizes`."""

from inspector.model.sizes import SizeComparison
from inspector.render.blocks import Block
from inspector.render.html.markup import render_page


def sizes_page(comparison: SizeComparison, blocks: list[Block]) -> str:
    title = f"Sizes: {comparison.old} → {comparison.new}"
    return render_page("sizes.html", styles=["blocks.css"], scripts=[], title=title, content=blocks)
