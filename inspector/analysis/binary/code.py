"""Collects a built file's kernels and requested code into one Target for each architecture."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from msgspec.structs import replace

from inspector.analysis.binary.joined_modules import JoinedModules
from inspector.analysis.device.targets import KernelNamer
from inspector.analysis.selection import is_named
from inspector.formats.binary.cubin import Cubin
from inspector.formats.binary.dump import Listing
from inspector.formats.ptx.outline import keep_entries, parse_outline
from inspector.formats.sass import parse_sass
from inspector.model.architecture import Arch
from inspector.model.capture import CubinPart, Note
from inspector.model.code import PtxModule, SassFunction
from inspector.model.program import Image, Kernel, Target

_RENAMED = Note("Where two PTX modules define one name differently, the later one's is shown with `$m` and a number.")

Disassembler = Callable[[Sequence[CubinPart]], list[str | Note]]


class CodeCollector:
    """Collects the code of the kernels that match `patterns`, or all code if there are none."""

    def __init__(self, patterns: tuple[str, ...], with_sass: bool) -> None:
        self.notes: dict[Note, None] = {}
        self.takes_all = not patterns
        self.is_wanted = cache(lambda symbol: not patterns or any(is_named(symbol, p) for p in patterns))
        self._with_sass = with_sass
        self._parts: list[CubinPart] = []
        self._listed: defaultdict[Arch, list[SassFunction]] = defaultdict(list)
        self._modules: defaultdict[Arch, JoinedModules] = defaultdict(JoinedModules)

    def named(self, kernels: tuple[Kernel, ...]) -> tuple[Kernel, ...]:
        """The wanted kernels get their parameters' types, which are too slow to work out for a whole library."""
        wanted = KernelNamer(()).name(kernel for kernel in kernels if self.is_wanted(kernel.symbol))
        return (*wanted, *(kernel for kernel in kernels if not self.is_wanted(kernel.symbol)))

    def add_cubin(self, image: Image, cubin: Cubin) -> bool:
        """Returns whether it holds anything that is wanted."""
        entries = [entry for entry in cubin.entries if self.is_wanted(entry.name)]
        if not (self.takes_all or entries):
            return False
        if self._with_sass and cubin.elf.starting_with(".text."):
            indexes = () if self.takes_all else tuple(entry.index for entry in entries)
            self._parts.append(CubinPart(image.arch, bytes(cubin.elf.reader.data[:]), indexes))
        return True

    def add_listing(self, image: Image, listing: Listing) -> None:
        if self._with_sass:
            self._listed[image.arch] += map(listing.function, filter(self.is_wanted, listing.code))

    def add_ptx(self, image: Image, text: str, artifact: str) -> PtxModule:
        """Returns the module, with all its entries but perhaps not their bodies."""
        if self.takes_all:
            return self._modules[image.arch].add(text, artifact)
        outline = parse_outline(text, artifact)
        if any(self.is_wanted(entry.symbol) for entry in outline.entries):
            self._modules[image.arch].add(keep_entries(text, self.is_wanted), artifact)
        return outline

    def targets(self, images: tuple[Image, ...], disassemble: Disassembler) -> tuple[Target, ...]:
        sass = self._listed.copy()
        for part, listing in zip(self._parts, disassemble(self._parts), strict=True):
            if isinstance(listing, Note):
                self.notes[listing] = None
            else:
                sass[part.arch] += Cubin(part.cubin).complete(parse_sass(listing))
        by_arch: defaultdict[Arch, list[Image]] = defaultdict(list)
        for image in images:
            if image.is_read:
                by_arch[image.arch].append(image)
        return tuple(self._target(arch, by_arch[arch], sass.get(arch)) for arch in sorted(by_arch))

    def _target(self, arch: Arch, images: list[Image], sass: list[SassFunction] | None) -> Target:
        cubins = [image for image in images if image.kind == "cubin"]
        # A template's kernel is compiled again in every file that uses it. Equal copies count once.
        compiled = {(k.symbol, k.code_digest, k.code_bytes, k.registers): k for i in cubins for k in i.kernels}
        declared = {k.symbol: k.params for image in images if image.kind == "ptx" for k in image.kernels}
        for key, kernel in compiled.items():
            if not kernel.has_params and kernel.symbol in declared:
                compiled[key] = replace(kernel, params=declared[kernel.symbol], has_params=True)
        symbols = {kernel.symbol for kernel in compiled.values()}
        others = {k.symbol: k for i in images if i.kind == "ptx" for k in i.kernels if k.symbol not in symbols}
        modules = self._modules[arch]
        if modules.has_renamed:
            self.notes[_RENAMED] = None
        functions = None if sass is None else tuple(dict.fromkeys(sass))
        if sass is None and self._with_sass and cubins and all(map(_holds_no_code, cubins)):
            functions = ()
        return Target(
            arch=arch,
            ptx=modules.module(),
            sass=functions,
            kernels=(*compiled.values(), *others.values()),
            has_cubin=bool(cubins),
            ptx_text="\n".join(modules.texts) if modules.texts and self.takes_all else None,
        )


def _holds_no_code(cubin: Image) -> bool:
    """False if the cubin's sections were not read."""
    return bool(cubin.sections) and not any(section.name.startswith(".text.") for section in cubin.sections)
