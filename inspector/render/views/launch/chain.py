"""A launch, step by step: the rewritten call, the stub, the runtime call and the kernel's parameters."""

import re

from msgspec.structs import replace

from inspector.formats.brackets import bracket_end, split_commas
from inspector.model.program import HostSide, Inspection, Stub
from inspector.model.record import Record
from inspector.model.run import Run, RunLaunch
from inspector.model.source import Launch, NullLaunch
from inspector.render.blocks import Block, Code, Group, Picture, Table, Text, Tone
from inspector.render.launch_errors import explain_error
from inspector.render.views.absence import absent
from inspector.render.views.launch.flowchart import Stage, flowchart
from inspector.render.views.launch.geometry import VERDICT_WORDS, WHAT_ACCEPTED_MEANS, verdict_text
from inspector.render.views.launch.params import Layout, layout_blocks, layouts
from inspector.render.views.launch.stub import lay_out
from inspector.render.views.launch.values import argument_text, configuration_text, short_argument_text
from inspector.render.words import quoted

_LONGEST_ARGUMENT = 14


class Span(Record):
    text: str
    param: int | None = None  # the kernel's parameter that it stands for


class Card(Record):
    title: str
    where: str
    code: tuple[tuple[Span, ...], ...]
    sentence: str
    side: Tone = "host"


def call_cards(launch: Launch, inspection: Inspection) -> list[Card]:
    """The call, followed by a card for each instantiation that launches a null function."""
    card = _call_card(launch, inspection)
    if (
        inspection.run
        and launch.verdict != "unknown"
        and (real := inspection.run.first_launch(launch.symbols, launch.at))
    ):
        card = replace(card, code=(*card.code, _real_call(real)))
    return [card, *map(_null_card, launch.null_launches if launch.kind == "host" else ())]


def _real_call(launch: RunLaunch) -> tuple[Span, ...]:
    arguments = (
        Span(f"\n//   {each.name or f'#{index}'} = {argument_text(each)}", index)
        for index, each in enumerate(launch.arguments)
    )
    return Span(f"// In this run: <<<{configuration_text(launch)}>>>"), *arguments


def _null_card(null: NullLaunch) -> Card:
    code = ((Span(lay_out(null.code)),),) if null.code else ()
    sentence = f"The host's `{null.title}` calls this wrapper instead of a stub. {explain_error(null).advice}"
    return Card("a null function is launched", ".cudafe1.cpp", code, sentence)


def _call_card(launch: Launch, inspection: Inspection) -> Card:
    typed = _mark_arguments(launch)
    where = str(launch.at)
    if launch.kind == "api":
        sentence = (
            f"`{launch.callee}` is an ordinary runtime function, so nvcc rewrites nothing. "
            "The runtime finds the kernel through its registration, without calling the stub."
        )
        return Card("the runtime is called", where, (typed,), sentence)
    if launch.kind == "device":
        calls = _device_launch_calls(launch, inspection)
        how = f"The PTX calls the device runtime's {quoted(calls)}" if calls else "It needs the device runtime"
        return Card("a device-side launch", where, (typed,), f"{how}. No host stub is involved.", "device")
    if launch.rewritten is None:
        return Card("the call as written", where, (typed,), "nvcc passed no rewritten call to the host compiler.")
    rewritten = re.sub(r" \? \(void\)0 : ", "\n  ? (void)0\n  : ", launch.rewritten, count=1)
    sentence = "`<<<>>>` becomes two ordinary calls. The first saves the launch configuration."
    if launch.kind == "indirect":
        sentence += f" This launch is indirect: it calls whichever stub `{launch.callee}` points to."
    elif not (count := len(launch.symbols) + len(launch.null_launches)):
        sentence += " This file has no stub for it."
    elif not launch.is_resolved:
        sentence += f" It is one of {count} kernels of this name."
    return Card("the call is rewritten", f"{where}, then .cudafe1.cpp", (typed, (Span(rewritten),)), sentence)


def stub_cards(stub: Stub, host: HostSide, run: Run | None = None) -> tuple[Card, Card]:
    """With a run, comments give the values of the kernel's first launch."""
    real = run.first_launch([stub.symbol]) if run else None
    values = {index: f" // {short_argument_text(each)}" for index, each in enumerate(real.arguments)} if real else {}
    prologue = re.search(r"__cudaLaunchPrologue\(\d+\)", stub.text)
    last = re.findall(r"\b__cudaLaunch(?!Prologue)\w*(?=\()", stub.text)
    spans = (
        *([Span(f"{prologue[0]};\n")] if prologue else []),
        *(Span(f"{slot.text};{values.get(index, '')}\n", index) for index, slot in enumerate(stub.slots)),
        *(Span(f"{name}(…);") for name in last),
    )
    gathers = " They collect the address of each argument, and ignore the offsets." if stub.slots else ""
    macros = Card(
        "a stub replaces the kernel's body", host.stub_name, (spans,), f"These are macros, not calls.{gathers}"
    )
    if stub.expanded is None:
        return macros, Card("the runtime launches the kernel", "", (), "The stub's expansion is not available.")
    calls = "\n".join(_abridged_call(stub.expanded, name) for name in stub.runtime_calls)
    if real:
        calls += f"\n// first launch: <<<{configuration_text(real)}>>>\n// result: {real.error or 'cudaSuccess'}"
    sentence = "The last macro expands to these calls. They find the kernel because it was registered before `main`."
    if stub.imported_launch and stub.imported_launch not in stub.runtime_calls:
        sentence += f" The inline helper calls `{stub.imported_launch}`."
    return macros, Card("the runtime launches the kernel", "crt/host_runtime.h", ((Span(calls),),), sentence)


def launch_table(inspection: Inspection) -> list[Block]:
    rows = tuple(
        (
            launch.at,
            f"`{launch.kernel or launch.callee}`" + _how_launched(launch),
            f"`<<<{', '.join(launch.configuration)}>>>`" if launch.configuration else "",
            f"accepted if {launch.condition}" if launch.condition else VERDICT_WORDS[launch.verdict],
        )
        for launch in inspection.launches
    )
    table = Table(("Launch", "Kernel", "Configuration", "Verdict"), rows)
    is_any_accepted = any(launch.verdict == "ok" or launch.condition for launch in inspection.launches)
    return [table, Text(WHAT_ACCEPTED_MEANS, "muted")] if is_any_accepted else [table]


def _how_launched(launch: Launch) -> str:
    if launch.kind == "api" and launch.kernel:
        return f" (through `{launch.callee}`)"
    return {"device": " (from the device)", "indirect": " (through a pointer)"}.get(launch.kind, "")


def launch_view(inspection: Inspection) -> list[Block]:
    host = inspection.host
    stubs = {stub.symbol: stub for stub in host.stubs} if host else {}
    arrivals = {
        lay.kernel.symbol: (t.arch, lay) for t in reversed(inspection.targets) for lay in layouts(inspection, t)
    }
    groups: list[Block] = []
    for launch in inspection.launches:
        call, *nulls = call_cards(launch, inspection)
        blocks = [verdict_text(launch), *_card_blocks(1, call), *(b for card in nulls for b in _card_blocks(2, card))]
        pictures = []
        for symbol in launch.symbols:
            if not launch.has_code or symbol not in arrivals:
                continue
            arch, layout = arrivals[symbol]
            cards = (
                stub_cards(stubs[symbol], host, inspection.run)
                if host and symbol in stubs and launch.kind == "host"
                else ()
            )
            for number, card in enumerate(cards, start=2):
                blocks += _card_blocks(number, card)
            title = f"{len(cards) + 2}. Device: the arguments arrive at `.entry {symbol}` on {arch}"
            blocks += [Text(title, "device"), *layout_blocks(layout)]
            pictures.append(_steps_picture(launch, [call, *cards, _arrival_card(layout)]))
        blocks[1:1] = pictures[:1] or [_steps_picture(launch, [call, *nulls[:1]])]
        groups.append(Group(f"The launch of `{launch.kernel or launch.callee}` at {launch.at}", tuple(blocks)))
    return groups or [absent(inspection, "launches", "this file has none")]


def _arrival_card(layout: Layout) -> Card:
    params = (
        f"{row.name}: {row.ptx or row.bank}, at byte {row.offset}" for row in layout.rows if row.index is not None
    )
    text = "\n".join([f".entry {layout.kernel.symbol}", *params])
    return Card("the arguments arrive", "", ((Span(text),),), "", "device")


def _steps_picture(launch: Launch, cards: list[Card]) -> Picture:
    stages = [
        Stage(
            f"{number}. {card.side.title()}: {card.title}",
            card.side,
            "\n".join("".join(span.text for span in spans).strip() for spans in card.code),
        )
        for number, card in enumerate(cards, start=1)
    ]
    return flowchart(f"The launch of {launch.kernel or launch.callee} at {launch.at}", stages)


def _card_blocks(number: int, card: Card) -> list[Block]:
    return [
        Text(
            f"{number}. {card.side.title()}: {card.title}" + (f" ({card.where})" if card.where else ""),
            card.side,
        ),
        Text(card.sentence),
        *(Code("".join(span.text for span in spans), "cuda") for spans in card.code),
    ]


def _mark_arguments(launch: Launch) -> tuple[Span, ...]:
    """The source lines, with each argument marked unless a macro hides it."""
    text = launch.typed
    opening = re.search(r">>\s*>\s*(?=\()", text)
    if not opening or len(re.findall(r">>\s*>\s*\(", text)) > 1:
        return (Span(text),)
    arguments = split_commas(text[opening.end() + 1 : bracket_end(text, opening.end()) - 1])
    if len(arguments) != len(launch.arguments):
        return (Span(text),)
    spans, done = [], 0
    for index, argument in enumerate(arguments):
        start = text.index(argument, max(done, opening.end() + 1))
        spans += [Span(text[done:start]), Span(argument, index)]
        done = start + len(argument)
    return (*spans, Span(text[done:]))


def _abridged_call(expanded: str, name: str) -> str:
    opening = expanded.index("(", expanded.rindex(name))
    arguments = split_commas(expanded[opening + 1 : bracket_end(expanded, opening) - 1])
    return f"{name}({', '.join(a if len(a) <= _LONGEST_ARGUMENT else '…' for a in arguments)})"


def _device_launch_calls(launch: Launch, inspection: Inspection) -> list[str]:
    ptx = inspection.targets[0].ptx if inspection.targets else None
    if ptx is None:
        return []
    return [
        operand
        for function in ptx.functions
        for instruction in function.instructions
        if instruction.opcode.startswith("call") and any(frame.at == launch.at for frame in instruction.origin)
        for operand in instruction.operands
        if re.fullmatch(r"_*cuda\w*(?:LaunchDevice|GetParameterBuffer)\w*", operand)
    ]
