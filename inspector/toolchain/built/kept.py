"""Builds a Capture from the files that `nvcc --keep` left. Only the host code is compiled again.

k.cpp4.ii   k.fatbin   k.compute_80.cpp1.ii   k.compute_80.ptx   k.compute_80.sm_86.cubin   k.compute_80.cudafe1.cpp

The names vary with the flags, and a folder may still hold the files of an earlier build.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from inspector.errors import InputError
from inspector.formats.binary.cubin import Cubin
from inspector.formats.binary.fatbin import iter_entries
from inspector.formats.binary.host_object import HostObject
from inspector.formats.binary.reader import Reader
from inspector.formats.binary.unpacking import Unpacker
from inspector.formats.ptx.outline import decode_ptx, parse_outline
from inspector.model.architecture import Arch
from inspector.model.capture import Assembly, Capture, CubinPart, DevicePass, Note
from inspector.toolchain.built.binaries import FileBytes
from inspector.toolchain.built.disassembler import disassemble
from inspector.toolchain.built.keep_folders import unit_name
from inspector.toolchain.built.kept_host import compile_kept_host
from inspector.toolchain.built.kept_sources import KeptSources

_KEPT = Note("`nvcc --keep` files do not record flags, compiler messages, spill counts or the expanded launch stub.")
_NO_LINES = Note(
    "This was built without -lineinfo, so source lines and inlining are not shown for its instructions.",
    "Rebuild with -lineinfo to get them.",
)
_NO_OBJECT = Note("The host object file is missing, so it is unknown which functions the host compiler emitted.")


def capture_kept(unit: Path, archs: tuple[Arch, ...], toolkit: Path | None, timeout: float) -> Capture:
    files = _Files(unit)
    fatbin = files.newest(".fatbin")
    images, wanted = _from_fatbin(fatbin) if fatbin else ([_bytes(path) for path in files.all(".cubin")], None)
    cubins = {data: Cubin(data) for data in images}
    passes = files.passes(wanted, cubins.values())
    built = _with_sources(cubins, passes)
    if archs:
        built, passes = _selected(files.name, archs, built, passes)
    host = _text(files.newest(".cpp4.ii"))
    device = {arch: _text(_beside(ptx, ".cpp1.ii")) for arch, ptx in passes.items()}
    ptx = {arch: _text(path) or "" for arch, path in passes.items()}
    if not any((*ptx.values(), cubins)):
        raise InputError(f"{unit.parent} contains no PTX or cubin for {files.name}: that compile stopped early.")
    sources = KeptSources(
        unit, [text for text in (host, *device.values()) if text] or [_text(unit) or ""], ptx.values()
    )
    host_file = files.newest(".cudafe1.cpp")
    host_code = _text(host_file)
    gimple, uninlined = (host_file and compile_kept_host(host_file, toolkit, timeout)) or (None, None)
    stub = files.stub(host_code)
    listings = disassemble([CubinPart(arch, data) for arch, (data, _) in built.items()], toolkit, timeout)
    host_object = HostObject(_bytes(path)) if (path := files.newest(".o")) else None
    release = re.search(r"\bV(\d+\.\d+\.\d+)", "".join(text[:400] for text in ptx.values()))
    notes = [_KEPT, *sources.notes, *(listing for listing in listings if isinstance(listing, Note))]
    if any(".entry" in text and "\t.loc\t" not in text for text in ptx.values()):
        notes.append(_NO_LINES)
    if host_object is None:
        notes.append(_NO_OBJECT)
    return Capture(
        name=sources.name,
        compiler=release[1] if release else None,
        flags=(),
        sources=sources.texts,
        notes=tuple(dict.fromkeys(notes)),
        host_preprocessed=sources.user_regions(host),
        host_code=sources.user_regions(host_code),
        host_symbols=host_object.symbols if host_object else None,
        host_direct_launchers=launchers.direct_launchers if (launchers := uninlined or host_object) else frozenset(),
        host_gimple=gimple and sources.condensed(gimple),
        host_variables=uninlined.variables if uninlined else None,
        host_gimple_symbols=uninlined.symbols if uninlined else None,
        stub_name=stub.name if stub else None,
        stub=sources.scrub(_text(stub)),
        passes=tuple(
            DevicePass(
                arch,
                sources.user_regions(device[arch]),
                sources.scrub(_text(_beside(path, ".cudafe1.gpu"))),
                sources.scrub(ptx[arch]),
                sources.scrub(ptx[arch]),
            )
            for arch, path in passes.items()
        ),
        assemblies=tuple(
            Assembly(arch, source, data, None if isinstance(listing, Note) else sources.scrub(listing))
            for (arch, (data, source)), listing in zip(built.items(), listings, strict=True)
        ),
        fatbin=_bytes(fatbin) if fatbin else None,
    )


class _Files:
    def __init__(self, unit: Path) -> None:
        self.folder = unit.parent
        self.name = unit_name(unit)
        self._own = re.compile(re.escape(self.name or "") + r"(?:\.(?:compute|sm)_\w+)*")

    def all(self, suffix: str) -> list[Path]:
        """Returns this compile's files that have the suffix, oldest first."""
        named = (path for path in self.folder.glob(f"*{suffix}") if self._own.fullmatch(path.name.removesuffix(suffix)))
        return sorted(named, key=lambda path: (path.stat().st_mtime_ns, path.name))

    def newest(self, suffix: str) -> Path | None:
        return next(reversed(self.all(suffix)), None)

    def stub(self, host_code: str | None) -> Path | None:
        """Each device pass writes a stub file. Returns the one that the host code includes."""
        stubs = self.all(".cudafe1.stub.c")
        included = [path for path in stubs if f'{path.name}"' in (host_code or "")[-4096:]]
        return next(reversed(included or stubs), None)

    def passes(self, wanted: set[Arch] | None, cubins: Iterable[Cubin]) -> dict[Arch, Path]:
        """Returns the PTX file of each virtual architecture, limited to those in the fatbin if `wanted` is given."""
        found = {parse_outline(_text(path) or "", str(path)).arch: path for path in self.all(".ptx")}
        used = {_source_of(cubin, found) for cubin in cubins}
        return {arch: found[arch] for arch in sorted(found) if not wanted or arch in wanted or arch in used}


def _from_fatbin(path: Path) -> tuple[list[bytes], set[Arch]]:
    """Returns the fatbin's cubins, and the architectures of all its images."""
    reader, unpacker = Reader(FileBytes(path), str(path)), Unpacker()
    entries = list(iter_entries(reader))
    cubins = [bytes(unpacker.read(reader, entry)) for entry in entries if entry.kind == "cubin"]
    return cubins, {entry.arch for entry in entries}


def _source_of(cubin: Cubin, passes: dict[Arch, Path]) -> Arch:
    """A cubin records the number of its virtual architecture, but not the suffix."""
    number = cubin.origin.virtual_arch or cubin.arch.number
    suffixes = {"a": ("a", "f", ""), "f": ("f", ""), "": ("", "f")}[cubin.arch.suffix]
    return next((Arch(number, suffix) for suffix in suffixes if Arch(number, suffix) in passes), Arch(number))


_Built = dict[Arch, tuple[bytes, Arch]]  # each cubin, with the pass that it was made from


def _with_sources(cubins: dict[bytes, Cubin], passes: dict[Arch, Path]) -> _Built:
    return {cubin.arch: (data, _source_of(cubin, passes)) for data, cubin in cubins.items()}


def _selected(
    name: str | None, archs: tuple[Arch, ...], built: _Built, passes: dict[Arch, Path]
) -> tuple[_Built, dict[Arch, Path]]:
    present = sorted({*built, *passes})
    for arch in archs:
        if not any(other.is_among((arch,)) for other in present):
            raise InputError(f"{name} was not built for {arch}, only for {', '.join(map(str, present))}.")
    built = {arch: cubin for arch, cubin in built.items() if arch.is_among(archs)}
    used = {source for _, source in built.values()}
    return built, {arch: path for arch, path in passes.items() if arch in used or arch.is_among(archs)}


def _beside(ptx: Path, suffix: str) -> Path | None:
    path = ptx.with_suffix(suffix)
    return path if path.is_file() else None


def _bytes(path: Path) -> bytes:
    file = Reader(FileBytes(path), str(path))
    return bytes(file.slice(0, len(file), "kept file"))


def _text(path: Path | None) -> str | None:
    return decode_ptx(_bytes(path)) if path else None
