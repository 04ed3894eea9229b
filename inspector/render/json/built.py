"""JSON for `runs-on`, and the keys that a built file adds to `show`."""

from collections import defaultdict
from collections.abc import Sequence

from inspector.analysis.binary.sizes import by_label, libraries
from inspector.model.loading import GpuOutcome, Version
from inspector.model.program import Binary, HostSymbols, Inspection, Kernel


def runs_on_keys(inspection: Inspection, outcomes: Sequence[GpuOutcome], driver: Version | None) -> dict[str, object]:
    return {
        "name": inspection.name,
        "driver": driver and str(driver),
        "gpus": [_outcome(outcome) for outcome in outcomes],
        "notes": [str(note) for note in inspection.notes],
    }


def _outcome(outcome: GpuOutcome) -> dict[str, object]:
    image, need = outcome.load.image, outcome.load.need
    return {
        "arch": str(outcome.gpu),
        "verdict": outcome.load.verdict,
        "image": image and {"kind": image.kind, "arch": str(image.arch)},
        "oldest_driver": str(need.works_from) if need and need.works_from else None,
        "gencode": outcome.gencode,
        "gencode_needs": outcome.build_with,
        "gencode_unless_code_needs": outcome.unless_it_needs and str(outcome.unless_it_needs),
        "fatbins": outcome.fatbins,
        "failing_fatbins": outcome.failing_fatbins,
        "kernels": outcome.kernels,
        "libraries": [{"name": name, "verdict": load.verdict} for name, load in outcome.libraries],
        "missing_kernels": _names(outcome.missing),
        "left_out_kernels": _names(outcome.left_out),
    }


def _names(kernels: Sequence[Kernel]) -> list[dict[str, object]]:
    return [{"symbol": kernel.symbol, "name": kernel.name, "title": kernel.title} for kernel in kernels]


def built_keys(inspection: Inspection) -> dict[str, object]:
    """Null for a source. For a built file, `fatbin_bytes` is that of all its fatbins."""
    binary = inspection.binary
    if binary is None:
        return {"binary": None}
    return {"fatbin_bytes": binary.device_bytes, "binary": _binary(inspection, binary)}


def _binary(inspection: Inspection, binary: Binary) -> dict[str, object]:
    images = inspection.images
    indexes: defaultdict[int, list[int]] = defaultdict(list)
    for index, image in enumerate(images):
        indexes[image.fatbin].append(index)
    return {
        "format": binary.format,
        "size": binary.size,
        "unpacked_size": binary.unpacked_size,
        "bytes": dict(by_label(inspection)),
        "libraries": [
            {
                "name": library.file.name,
                "size": library.file.size,
                "stored_size": library.file.stored_size,
                "fatbin_bytes": library.device_bytes,
                "built_for": [{"kind": kind, "arch": str(arch)} for kind, arch in library.images],
            }
            for library in libraries(inspection)
        ],
        "ptxas": binary.assembler,
        "overhead": dict(binary.overhead),
        "fatbins": [
            {
                "library": place.library,
                "member": place.member,
                "section": place.section,
                "offset": place.offset,
                "size": place.size,
                "role": place.role,
                "images": indexes[index],
            }
            for index, place in enumerate(binary.places)
        ],
        "damaged_images": [{"image": index, "message": i.damage} for index, i in enumerate(images) if i.damage],
        "images_apart": [
            {
                "kind": image.kind,
                "arch": str(image.arch),
                "fatbin": image.fatbin,
                "size": image.size,
                "stored_size": image.stored_size,
                "kernels": _names(image.kernels) if image.is_read else None,
            }
            for image in binary.apart
        ],
        "host": binary.host and _host(binary.host),
    }


def _host(host: HostSymbols) -> dict[str, object]:
    return {
        "stripped": host.is_stripped,
        "imports": host.imports,
        "kernels": [
            {"symbol": kernel.symbol, "function": kernel.function, "stub": kernel.stub}
            for kernel in host.kernels
            if kernel.function or kernel.stub
        ],
    }
