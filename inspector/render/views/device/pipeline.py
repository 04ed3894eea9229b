"""Whether the copies of each kernel's main loop overlap its arithmetic."""

from collections import Counter
from collections.abc import Iterator

from inspector.analysis.device.pipeline.finder import Copy, Opcodes, Pipeline, find_pipelines
from inspector.model.program import Inspection, Target
from inspector.model.source import Location
from inspector.model.work import Work
from inspector.render.blocks import Block, Group, Mark, Text, Tone
from inspector.render.views.absence import no_kernels
from inspector.render.views.device.code import missing_sass
from inspector.render.views.device.loop_words import minor_loops, unrolled_clause
from inspector.render.views.names import short_names
from inspector.render.words import count, join, line_text

_SCALAR_MATH: tuple[Work, ...] = ("fp64", "fp32", "fp16")
_MOVES: tuple[Work, ...] = (
    "shared_load",
    "async_copy",
    "global_load",
    "generic_load",
    "texture",
    "shared_store",
    "global_store",
    "generic_store",
    "atomic",
    "local",
    "barrier",
)
_LEGEND = Text(
    "Counts are of SASS instructions in one warp, on the path through the loop that does the most work. Inner loops "
    "count once. Of a line's copies, the least overlapped is shown. Other resident warps can still hide a wait.",
    "muted",
)


def pipeline_view(inspection: Inspection) -> list[Block]:
    groups: list[Block] = [
        Group(f"Pipeline on {target.arch}", tuple(_iter_target(inspection, target, on_page=False)), target.arch)
        for target in inspection.targets
        if target.kernels
    ]
    return groups or [no_kernels(inspection)]


def pipeline_section(inspection: Inspection) -> list[Block]:
    """Empty if no main loop copies anything, so that the report omits the section."""
    return [
        Group(f"Pipeline on {target.arch}", tuple(_iter_target(inspection, target, on_page=True)), target.arch)
        for target in inspection.targets
        if any(pipeline.copies for pipeline in find_pipelines(inspection, target))
    ]


def pipeline_marks(inspection: Inspection) -> Iterator[Mark]:
    """Only of asynchronous copies. Most plain loads are not overlapped, and leave it to other warps."""
    for target in inspection.targets:
        for pipeline in find_pipelines(inspection, target):
            for copy in pipeline.copies:
                is_known = copy.between is not None or copy.is_from_producer
                if copy.at and copy.at.file in inspection.user_files and copy.kind != "load" and is_known:
                    title, tone = f"{_clauses(copy, inspection.name)}.", _tone(copy, "muted")
                    yield Mark(copy.at, _overlap(copy), title, tone, symbol=pipeline.symbol, arch=target.arch)


def _iter_target(inspection: Inspection, target: Target, *, on_page: bool) -> Iterator[Block]:
    if not target.sass:
        yield missing_sass(inspection, target)
        return
    names, pipelines = short_names(inspection.kernels), find_pipelines(inspection, target)
    for pipeline in pipelines:
        sentences = tuple(_iter_sentences(pipeline, inspection.name, on_page))
        yield Group(f"`{names[pipeline.symbol]}`", sentences, symbol=pipeline.symbol)
    looping = {pipeline.symbol for pipeline in pipelines}
    if others := [f"`{names[kernel.symbol]}`" for kernel in target.kernels if kernel.symbol not in looping]:
        yield Text(f"No main loop in {join(others, limit=12)}.")
    if pipelines:
        yield _LEGEND
    if pipelines and not any(pipeline.loop.origin.at for pipeline in pipelines):
        yield Text("This code has no line table. Build it with `-lineinfo` to see each copy's line.", "muted")


def _iter_sentences(pipeline: Pipeline, file: str, on_page: bool) -> Iterator[Text]:
    yield _headline(pipeline, file)
    for copy in pipeline.copies:
        text, tone = _clauses(copy, file), _tone(copy, "plain")
        yield Text(text, tone, copy.at) if on_page or not copy.at else Text(f"{line_text(copy.at, file)}: {text}", tone)
    yield from _iter_remarks(pipeline, file)


def _headline(pipeline: Pipeline, file: str) -> Text:
    """Beside tensor cores, the other arithmetic is left out."""
    opcodes = pipeline.opcodes
    math = _of(opcodes, "tensor") or _of(opcodes, *_SCALAR_MATH)
    counts = [*math.most_common(), *(each for work in _MOVES for each in _of(opcodes, work).most_common())]
    mix = ", ".join(f"{number:,} × {name}" for name, number in counts) or "only integer instructions and branches"
    return Text(f"loop{_on(pipeline.loop.origin.at, file)}{unrolled_clause(pipeline.loop)}: {mix}")


def _iter_remarks(pipeline: Pipeline, file: str) -> Iterator[Text]:
    if not pipeline.copies:
        yield Text("Its longest path has no global load and no asynchronous copy.", "muted")
    larger = [loop for loop in pipeline.inner_loops if not loop.is_minor]
    lines = join(line_text(loop.origin.at, file) for loop in larger if loop.origin.at)
    parts = [count(len(larger), "loop") + (f" ({lines})" if lines else "")] if larger else []
    if minor := [loop for loop in pipeline.inner_loops if loop.is_minor]:
        parts.append(minor_loops(minor))
    if parts:
        yield Text(f"inside it, counted once: {', '.join(parts)}", "muted")


def _clauses(copy: Copy, file: str) -> str:
    if not copy.waited_at:
        return f"{copy.kind}, {_verdict(copy)}"
    wait = ("first used" if copy.kind == "load" else "waited for") + _on(copy.waited_at, file)
    return f"{copy.kind}, {wait}, {_verdict(copy)}"


def _verdict(copy: Copy) -> str:
    if copy.is_from_producer:
        return "issued by producer threads" + ("" if copy.is_waited_for else "; its wait is unknown")
    if not copy.is_waited_for:
        return f"with no {'use of' if copy.kind == 'load' else 'wait for'} it found in the loop"
    if copy.between is None:
        return "with an unknown overlap: how many groups stay in flight is decided at run time"
    if not copy.between:
        return f"with nothing in between: {_overlap(copy)}"
    tensor, scalar = _of(copy.between, "tensor"), _of(copy.between, *_SCALAR_MATH)
    main = tensor or scalar
    bases = {name.partition(".")[0] for name in main}
    noun = "tensor-core instruction" if tensor else "floating-point instruction"
    amount = f"{main.total():,} {bases.pop()}" if len(bases) == 1 else count(main.total(), noun)
    text = f"with {amount} in between"
    if tensor and scalar:
        text += f" (and {count(scalar.total(), 'floating-point instruction')})"
    return f"{text}: {_overlap(copy)}" if copy.is_slight else text


def _overlap(copy: Copy) -> str:
    return "not overlapped" if copy.math_between == 0 else "barely overlapped" if copy.is_slight else "overlapped"


def _tone(copy: Copy, usual: Tone) -> Tone:
    return "warning" if (copy.math_between == 0 or copy.is_slight) and copy.kind != "load" else usual


def _on(at: Location | None, file: str) -> str:
    return f" on {line_text(at, file)}" if at else ""


def _of(opcodes: Opcodes, *works: Work) -> Counter[str]:
    return Counter({name: number for (work, name), number in opcodes.items() if work in works})
