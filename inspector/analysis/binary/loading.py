"""The rules by which a driver picks an image from a fatbin.

Sources: https://docs.nvidia.com/cuda/cuda-programming-guide/05-appendices/compute-capabilities.html,
https://docs.nvidia.com/deploy/cuda-compatibility/minor-version-compatibility.html, the nvcc manual on
`--compress-mode`, what ptxas and nvlink accept, and a driver's own answers.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from inspector.model.architecture import Arch
from inspector.model.loading import DriverNeed, GpuOutcome, LoadResult, LoadVerdict, Version
from inspector.model.program import Binary, FatbinLocation, Image, Inspection, Kernel
from inspector.reference import releases

_WORST_LAST: list[LoadVerdict | None] = ["native", "jit", None, "driver_too_old", "no_image", "not_linked"]
_LAST_TO_BUILD = {35: 11, 37: 11} | dict.fromkeys((50, 52, 53, 60, 61, 62, 70, 72, 101), 12)
_ANY_DRIVER = Version(0, 0)
_FIRST_WITH_ZSTD = Version(12, 4)
# A CUDA 13.0 driver finds no image in a --concat group, which nvcc 13.4 makes. Those between were not tried.
_GROUP_NEED = DriverNeed(Version(13, 1), "group", Version(13, 4))


def _is_compatible(image: Image, gpu: Arch, driver: Version | None) -> bool:
    if image.kind == "ltoir":  # only a linker reads it
        return False
    built_for, number = releases.present_number(image.arch), releases.present_number(gpu)
    if image.kind == "ptx" and not image.arch.suffix:
        return image.arch.number <= number
    if image.arch.suffix == "a":
        return built_for == number
    first = releases.first_release_to_share(image.arch, gpu)
    # A Jetson's driver comes with its JetPack, so it is not assumed to be new.
    is_shared = first is not None and first <= (driver or _ANY_DRIVER)
    return built_for <= number and built_for // 10 == number // 10 and is_shared


def _preference(image: Image, gpu: Arch) -> tuple[int, ...]:
    """The driver prefers a cubin to PTX, then a cubin that any driver accepts, then the newest architecture."""
    is_cubin = image.kind == "cubin"
    suits_any_driver = is_cubin and releases.first_release_to_share(image.arch, gpu) == _ANY_DRIVER
    return is_cubin, suits_any_driver, image.arch.number, ("", "f", "a").index(image.arch.suffix)


def load(images: Iterable[Image], gpu: Arch, driver: Version | None) -> LoadResult:
    """Picks the image that the driver would load. PTX that is too new fails even if older PTX is present."""
    fitting = [image for image in images if _is_compatible(image, gpu, driver)]
    if not fitting:
        return LoadResult("no_image")
    image = max(fitting, key=lambda image: _preference(image, gpu))
    need = max(_driver_needs(image, gpu), default=None)
    if driver and need and driver < need.fails_below:
        return LoadResult("driver_too_old", image, need)
    if image.damage or (driver and need and (need.works_from is None or driver < need.works_from)):
        return LoadResult(None, image, need)
    return LoadResult("native" if image.kind == "cubin" else "jit", image, need)


def _driver_needs(image: Image, gpu: Arch) -> list[DriverNeed]:
    needs = [_GROUP_NEED] if image.in_group else []
    if first := releases.first_release_for_gpu(gpu):
        needs.append(DriverNeed(first, "gpu", first))
    if image.release:  # any driver of the same major version loads it
        needs.append(DriverNeed(Version(image.release[0], 0), "cubin", Version(image.release[0], 0)))
    if image.compression == "zstd":
        needs.append(DriverNeed(_FIRST_WITH_ZSTD, "zstd", _FIRST_WITH_ZSTD))
    if image.kind == "cubin" and (first := releases.first_release_to_share(image.arch, gpu)) and first > _ANY_DRIVER:
        needs.append(DriverNeed(first, "tegra", first))
    if image.kind == "ptx":
        first, newest = releases.first_release_for_ptx(image.version), releases.newest_release()
        needs.append(DriverNeed(first or replace(newest, minor=newest.minor + 1), "ptx", first))
    return needs


class _Fatbin:
    def __init__(self, images: list[Image], place: FatbinLocation | None) -> None:
        self.images = images
        self.library = place.library if place else None
        self.lacks_device_link = bool(place and place.lacks_device_link)
        self.kernels = {kernel.symbol: kernel for image in images for kernel in image.kernels}
        self.parts: list[_Fatbin] = []  # the -rdc objects that were linked into it

    @property
    def may_have_kernels(self) -> bool:
        if self.kernels or not any(image.is_read for image in self.images):
            return True
        return any(image.damage or image.kind == "ltoir" for image in self.images)

    def empty_in(self, image: Image) -> list[Kernel]:
        """PTX is judged by the cubin of its architecture. A kernel with no parameters may be empty on purpose."""
        cubins = [each for each in self.images if each.kind == "cubin"]
        empty = [k for each in cubins if each.arch == image.arch for k in each.kernels if k.is_empty]
        with_code = {k.symbol for each in cubins for k in each.kernels if not k.is_empty} if empty else set()
        return [kernel for kernel in empty if kernel.params or kernel.symbol in with_code]


def judge(inspection: Inspection, gpus: Sequence[Arch] = (), driver: Version | None = None) -> list[GpuOutcome]:
    """Checks each of `gpus`. The default is every known GPU, plus any other that an image targets."""
    fatbins = _fatbins_with_kernels(inspection)
    if not fatbins:
        return []
    gpus = gpus or sorted(releases.known_gpus() | {Arch(image.arch.number) for image in inspection.images})
    binary = inspection.binary
    may_hide_images = binary is not None and (binary.is_cut_short or binary.has_tile_ir)
    kernels = len({symbol for fatbin in fatbins for symbol in fatbin.kernels})
    distinct = dict.fromkeys(Arch(gpu.number) for gpu in gpus)
    return [replace(_outcome(fatbins, gpu, driver, may_hide_images), kernels=kernels) for gpu in distinct]


def _fatbins_with_kernels(inspection: Inspection) -> list[_Fatbin]:
    """Skips fatbins without kernels, such as the one that the link step adds, since no launch needs them."""
    binary = inspection.binary
    fatbins = _grouped(inspection.images, binary)
    if binary:
        objects = _grouped((i for i in binary.apart if binary.places[i.fatbin].role == "prelinked"), binary)
        symbols = {symbol for part in objects for symbol in part.kernels}
        for fatbin in fatbins:
            if fatbin.kernels.keys() <= symbols and all(image.kind == "cubin" for image in fatbin.images):
                own = (part for part in objects if part.library == fatbin.library)
                fatbin.parts = [part for part in own if not part.kernels.keys().isdisjoint(fatbin.kernels)]
    return [fatbin for fatbin in fatbins if fatbin.may_have_kernels] or fatbins


def _grouped(images: Iterable[Image], binary: Binary | None) -> list[_Fatbin]:
    groups: defaultdict[int, list[Image]] = defaultdict(list)
    for image in images:
        groups[image.fatbin].append(image)
    return [_Fatbin(group, binary.places[index] if binary else None) for index, group in groups.items()]


def _loads(fatbin: _Fatbin, gpu: Arch, driver: Version | None) -> list[tuple[_Fatbin, LoadResult]]:
    """Where no linked cubin fits, the driver compiles and links the objects again."""
    own = LoadResult("not_linked") if fatbin.lacks_device_link else load(fatbin.images, gpu, driver)
    if own.verdict != "no_image" or not fatbin.parts:
        return [(fatbin, own)]
    loads = [(part, load(part.images, gpu, driver)) for part in fatbin.parts]
    return [(part, replace(one, verdict="jit") if one.verdict == "native" else one) for part, one in loads]


def _outcome(fatbins: list[_Fatbin], gpu: Arch, driver: Version | None, may_hide_images: bool) -> GpuOutcome:
    loads = [pair for fatbin in fatbins for pair in _loads(fatbin, gpu, driver)]
    failing = [fatbin for fatbin, one in loads if one.fails]
    worst = _worst(one for _, one in loads)
    if may_hide_images and worst.verdict == "no_image":
        return GpuOutcome(gpu, LoadResult(None), None, len(loads), 0, (), ())
    working = [one for _, one in loads if not one.fails]
    others = _worst(working) if working and failing else None
    missing = {symbol: kernel for fatbin in failing for symbol, kernel in fatbin.kernels.items()}
    outcome = GpuOutcome(gpu, worst, others, len(loads), len(failing), (*missing.values(),), _left_out(loads, missing))
    empty = (kernel for fatbin, one in loads if one.image and not one.fails for kernel in fatbin.empty_in(one.image))
    outcome = replace(outcome, empty=tuple(empty), libraries=_by_library(loads))
    return _with_remedy(outcome, failing[0].images, driver) if failing and worst.verdict != "not_linked" else outcome


def _by_library(loads: list[tuple[_Fatbin, LoadResult]]) -> tuple[tuple[str, LoadResult], ...]:
    groups: defaultdict[str, list[LoadResult]] = defaultdict(list)
    for fatbin, one in loads:
        if fatbin.library:
            groups[fatbin.library].append(one)
    return tuple((library, _worst(group)) for library, group in groups.items())


def _worst(loads: Iterable[LoadResult]) -> LoadResult:
    """Returns the worst result, with the highest driver requirement of any, since the driver must meet them all."""
    ranked = sorted(loads, key=lambda one: (_WORST_LAST.index(one.verdict), bool(one.need), one.need))
    need = max((one.need for one in ranked if one.need), default=None)
    return replace(ranked[-1], need=need) if ranked[-1].image else ranked[-1]


def _left_out(loads: list[tuple[_Fatbin, LoadResult]], missing: dict[str, Kernel]) -> tuple[Kernel, ...]:
    chosen = [(fatbin, one.image) for fatbin, one in loads if one.image and one.image.is_read]
    present = {kernel.symbol for _, image in chosen for kernel in image.kernels} | missing.keys()
    return tuple({s: k for fatbin, _ in chosen for s, k in fatbin.kernels.items() if s not in present}.values())


def _with_remedy(outcome: GpuOutcome, images: list[Image], driver: Version | None) -> GpuOutcome:
    gpu, need = outcome.gpu, outcome.load.need
    first = releases.first_release_for_gpu(gpu)
    if driver and first and driver < first:  # no build alone helps a driver that does not know the GPU
        if outcome.load.verdict == "driver_too_old":
            return outcome
        fixed = _with_remedy(outcome, images, None)
        return replace(fixed, build_with=f"{fixed.build_with or ''} and a CUDA {first}+ driver".lstrip())
    built = next(filter(None, map(_toolkit_of, images)), None)
    build_with: str | None
    if driver and built and driver.major < built.major:
        build_with = f"with CUDA {driver.major}"
    elif driver and driver < _FIRST_WITH_ZSTD and any(image.compression == "zstd" for image in images):
        build_with = "without --compress-mode"
    elif gpu.number in _LAST_TO_BUILD:
        build_with = f"with CUDA {_LAST_TO_BUILD[gpu.number]}"
    elif first and built and built < first:
        build_with = f"with CUDA {first} or later"
    else:
        build_with = "without --concat" if need and need.cause == "group" else None
    oldest = min((image.arch for image in images), default=gpu)
    may_need = oldest if all(image.arch.suffix for image in images) or oldest.number > gpu.number else None
    return replace(outcome, gencode=gencode(gpu), build_with=build_with, unless_it_needs=may_need)


def gencode(arch: Arch) -> str:
    return f"-gencode arch={arch.virtual_name},code={arch}"


def _toolkit_of(image: Image) -> Version | None:
    if image.kind == "ptx":
        return releases.first_release_for_ptx(image.version)
    return Version(*image.release) if image.release else None
