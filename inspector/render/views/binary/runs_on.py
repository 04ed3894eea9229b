"""The table of GPUs that can run a file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from inspector.analysis.binary.loading import judge
from inspector.model.architecture import Arch
from inspector.model.findings import EmptyKernel
from inspector.model.loading import GpuOutcome, LoadResult, LoadVerdict, Version
from inspector.model.program import Image, Inspection, Kernel
from inspector.reference.gpus import products
from inspector.reference.releases import known_gpus, newest_release
from inspector.render.blocks import Block, Cell, Group, Table, Text
from inspector.render.views.absence import absent
from inspector.render.views.binary.sizes import share
from inspector.render.words import count, join, quoted, shorten

_VERDICTS = {
    "native": "runs natively",
    "jit": "JIT-compiled from PTX",
    "no_image": "no image",
    "driver_too_old": "needs a newer driver",
    "not_linked": "not device-linked",
}
_FAULTS: dict[LoadVerdict | None, tuple[str, str]] = {
    "no_image": ("has no image", "have no image"),
    "driver_too_old": ("needs a newer driver", "need a newer driver"),
    "not_linked": ("is not device-linked", "are not device-linked"),
}
_TOO_OLD_FOR = {"gpu": "this GPU", "group": "a --concat group", "zstd": "zstd", "tegra": "another GPU's cubin"}
_KERNELS_NAMED, _PROPORTIONS_TOLD = 200, 4
_ORIN = Arch(87)


def runs_on_view(inspection: Inspection) -> list[Block]:
    return outcome_blocks(inspection, judge(inspection), None)


def outcome_blocks(inspection: Inspection, outcomes: Sequence[GpuOutcome], driver: Version | None) -> list[Block]:
    if not outcomes:
        return [absent(inspection, "images", "there is no device code to run")]
    table = Table(("GPU", "Examples", "Result", "Image", "Minimum driver", "Fix"), tuple(map(_row, outcomes)))
    remarks = [Text(remark, "muted") for remark in _iter_remarks(inspection, outcomes, driver)]
    return [
        *_proportions(outcomes),
        table,
        *_empty_kernels(inspection, outcomes),
        *_gaps(outcomes),
        *_differing_libraries(outcomes),
        *remarks,
    ]


def runs_on_sentence(inspection: Inspection) -> list[Block]:
    outcomes = judge(inspection)
    clauses = [
        f"{words} {spans}"
        for verdict, words in (("native", "natively on"), ("jit", "by JIT compilation of its PTX on"))
        if (spans := _spans(outcomes, verdict))
    ]
    return (
        [Text(f"The device code loads {', and '.join(clauses)}. `cuinspect runs-on` has the details.")]
        if clauses
        else []
    )


def _empty_kernels(inspection: Inspection, outcomes: Sequence[GpuOutcome]) -> Iterator[Text]:
    for finding in inspection.findings:
        if isinstance(finding, EmptyKernel):
            gpus = [str(each.gpu) for each in outcomes if each.load.image and each.load.image.arch in finding.archs]
            if gpus:
                said = f"On {join(gpus)}, `{finding.kernel}` does nothing: it is empty in the image that is loaded."
                yield Text(said, "warning", finding.at)
    if inspection.binary:
        gpus_by_names: defaultdict[str, list[str]] = defaultdict(list)
        for outcome in filter(lambda outcome: outcome.empty, outcomes):
            gpus_by_names[quoted(dict.fromkeys(kernel.name for kernel in outcome.empty), 4)].append(str(outcome.gpu))
        for names, gpus in gpus_by_names.items():
            yield Text(f"On {join(gpus, 20)}, these kernels are empty in the image that is loaded: {names}.", "warning")


def _spans(outcomes: Sequence[GpuOutcome], verdict: str) -> str:
    runs = [list(run) for found, run in groupby(outcomes, lambda o: o.load.verdict) if found == verdict]
    return join(f"{run[0].gpu} to {run[-1].gpu}" if len(run) > 1 else str(run[0].gpu) for run in runs)


def _row(outcome: GpuOutcome) -> tuple[Cell, ...]:
    load = outcome.load if outcome.load.image else outcome.others or outcome.load
    return (
        str(outcome.gpu),
        _examples(outcome.gpu),
        _verdict(outcome),
        _image(load.image) if load.image else "",
        _need(load),
        _fix(outcome),
    )


def _fix(outcome: GpuOutcome) -> str:
    if outcome.refusal:
        return f"none: {outcome.build_with}"
    if outcome.load.verdict == "not_linked":
        return "link with nvcc, or add `nvcc -dlink`"
    if not outcome.gencode:
        return "a newer driver" if outcome.load.fails else ""
    condition = f", unless the code needs {outcome.unless_it_needs}" if outcome.unless_it_needs else ""
    return f"`{outcome.gencode}` {outcome.build_with or ''}".strip() + condition


def _examples(gpu: Arch) -> str:
    names = products(gpu)
    return ", ".join(names[:1] + [name for name in names[-1:] if not name.startswith(names[0])])


def _verdict(outcome: GpuOutcome) -> Text:
    if outcome.others is None:
        return Text(_words(outcome.load), "error" if outcome.load.fails else "plain")
    return Text(f"{_extent(outcome)}: {_words(outcome.load)}", "warning" if outcome.load.fails else "plain")


def _extent(outcome: GpuOutcome) -> str:
    if 0 < len(outcome.missing) < outcome.kernels:  # else each is in another fatbin too
        return f"{len(outcome.missing):,} of {count(outcome.kernels, 'kernel')}"
    return f"{outcome.failing_fatbins:,} of {count(outcome.fatbins, 'fatbin')}"


def _proportions(outcomes: Sequence[GpuOutcome]) -> list[Block]:
    """Says how many kernels load where only some fail, since "no image" alone suggests that nothing runs."""
    partial = [outcome for outcome in outcomes if outcome.others and 0 < len(outcome.missing) < outcome.kernels]
    gpus: defaultdict[tuple[int, LoadVerdict | None], list[str]] = defaultdict(list)
    for outcome in sorted(partial, key=lambda outcome: len(outcome.missing)):
        gpus[len(outcome.missing), outcome.load.verdict].append(str(outcome.gpu))
    blocks: list[Block] = []
    for (missing, verdict), names in list(gpus.items())[:_PROPORTIONS_TOLD]:
        total, is_one = outcomes[0].kernels, missing == 1
        fault = _FAULTS[verdict][not is_one]
        loading = f"{total - missing:,} of {total:,} kernels ({share(total - missing, total)}) can be loaded"
        blocks.append(Text(f"On {join(names, 20)}, {loading}. The other{'' if is_one else f' {missing:,}'} {fault}."))
    return blocks


def _differing_libraries(outcomes: Sequence[GpuOutcome]) -> list[Block]:
    """Lists a package's libraries that have a worse result on some GPU than the others."""
    gpus: defaultdict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for outcome in outcomes:
        by_verdict: defaultdict[str, list[str]] = defaultdict(list)
        for name, load in outcome.libraries:
            by_verdict[_words(load)].append(name)
        for words, names in by_verdict.items():
            if len(by_verdict) > 1 and words != _VERDICTS["native"]:
                gpus[words, tuple(names)].append(str(outcome.gpu))
    rows = tuple((join(on, 6), words, quoted(names, 6)) for (words, names), on in gpus.items())
    return [Group("Results by library", (Table(("GPU", "Worst result", "Libraries"), rows),))] if rows else []


def _words(load: LoadResult) -> str:
    if load.verdict is None:
        return "unknown: the image is damaged" if load.image and load.image.damage else "unknown"
    is_relinked = load.verdict == "jit" and load.image and load.image.kind == "cubin"
    return "JIT-linked" if is_relinked else _VERDICTS[load.verdict]


def _image(image: Image) -> str:
    return f"PTX {image.version} for {image.arch.virtual_name}" if image.kind == "ptx" else f"{image.arch} cubin"


def _need(load: LoadResult) -> str:
    if load.need is None:
        return ""
    if load.need.works_from is None:
        return f"newer than CUDA {newest_release()}"
    cause = _TOO_OLD_FOR.get(load.need.cause) if load.verdict in ("driver_too_old", None) else None
    return f"CUDA {load.need.works_from}+" + (f", for {cause}" if cause else "")


def _gaps(outcomes: Sequence[GpuOutcome]) -> list[Block]:
    """The kernels that some GPUs lack while others run. GPUs that lack the same ones are named together."""
    gaps: dict[tuple[str, tuple[str, ...]], tuple[Sequence[Kernel], list[str]]] = {}
    for outcome in outcomes:
        is_named = outcome.others or len(outcomes) == 1
        for words, kernels in (
            ("cannot be loaded on", outcome.missing if is_named else ()),
            ("built for other GPUs, but not in the image for", outcome.left_out),
        ):
            if kernels:
                key = (words, tuple(kernel.symbol for kernel in kernels))
                gaps.setdefault(key, (kernels, []))[1].append(str(outcome.gpu))
    return [
        _gap(f"{words} {join(gpus, 20)}", kernels, len(outcomes) == 1) for (words, _), (kernels, gpus) in gaps.items()
    ]


def _gap(words: str, kernels: Sequence[Kernel], in_full: bool) -> Block:
    title = f"{count(len(kernels), 'kernel')} {words}"
    if len(kernels) <= 4:
        return Text(f"{title}: {quoted(shorten(kernel.title, 60) for kernel in kernels)}.", "warning")
    if not in_full:
        families = quoted((shorten(kernel.title.partition("<")[0], 60) for kernel in kernels), 5)
        return Text(f"{title}, by template: {families}. Name a single `--gpu` to list them all.", "warning")
    rows = tuple((f"`{kernel.title}`",) for kernel in kernels[:_KERNELS_NAMED])
    rest = [Text(f"And {len(kernels) - len(rows):,} more, which `--json` lists.")] if len(kernels) > len(rows) else []
    return Group(title, (Table(("Kernel",), rows), *rest))


def _iter_remarks(inspection: Inspection, outcomes: Sequence[GpuOutcome], driver: Version | None) -> Iterator[str]:
    binary, loads = inspection.binary, [outcome.load for outcome in outcomes]
    if any(load.verdict == "no_image" for load in loads):
        yield "With no image, a launch fails with “no kernel image is available for execution on the device”."
    if any(load.verdict == "driver_too_old" and load.need and load.need.cause == "ptx" for load in loads):
        yield "PTX newer than the driver fails with “the provided PTX was compiled with an unsupported toolchain”."
    if refused := next((outcome for outcome in reversed(outcomes) if outcome.refusal), None):
        yield f"For {refused.gpu}, the compiler says: {refused.refusal}"
    if driver:
        yield f"Checked for a CUDA {driver} driver."
    elif any(load.need for load in loads):
        yield "The minimum driver is given as the CUDA version that nvidia-smi prints."
    known = known_gpus()
    if unlisted := join(str(o.gpu) for o in outcomes if o.gpu not in known and o.gpu > min(known)):
        yield f"cuinspect has no data for {unlisted}, so the general compatibility rules were applied."
    if any(outcome.others for outcome in outcomes):
        yield (
            "Where only some kernels fail, “Image” refers to the ones that load. "
            "A library may never launch the missing kernels on that GPU."
        )
    is_foreign = any(i.kind == "cubin" and i.arch < _ORIN and i.arch.number >= 80 for i in inspection.images)
    if is_foreign and not driver and any(o.gpu == _ORIN and o.load.verdict != "native" for o in outcomes):
        yield "Assumed: Orin's driver is older than CUDA 13.2, as in JetPack 6. Newer ones load other 8.x cubins too."
    if any(load.verdict == "not_linked" for load in loads):
        yield (
            "Objects compiled with `-rdc=true` were linked without the device link step, so loading the file fails "
            "with “undefined symbol: __cudaRegisterLinkedBinary”."
        )
    if any(image.kind == "ltoir" for image in inspection.images):
        yield "LTO-IR cannot be loaded until it is linked."
    if binary and any(place.role == "relocatable" and not place.lacks_device_link for place in binary.places):
        yield "Relocatable device code is checked as if it were already linked."
    if binary and binary.format == "cuobjdump listing":
        yield (
            "The listing does not mark fatbin boundaries, so a new fatbin is assumed where an architecture repeats. "
            "It also omits the toolkit version, so the minimum driver may be higher than shown."
        )
    if binary and binary.archs:
        yield "Only the images that `-a` selects are checked."
