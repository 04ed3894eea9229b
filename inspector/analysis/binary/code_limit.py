"""The limit on the code that `-k` may select from a large file. It is measured before any of that code is parsed."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from inspector.errors import FormatError, InputError
from inspector.formats.binary.cubin import Cubin
from inspector.formats.binary.fatbin import Entry
from inspector.formats.binary.reader import Reader
from inspector.formats.binary.unpacking import iter_unpacked
from inspector.formats.ptx.outline import decode_ptx, iter_entry_names, keep_entries

# nvdisasm needs most of a second for each cubin.
MOST_IMAGES = 96
MOST_BYTES = 32 << 20


def require_within_limit(name: str, entries: Sequence[tuple[Reader, Entry]], is_wanted: Callable[[str], bool]) -> None:
    """Checks the cubins and PTX that the selected code would come from, stopping at the first excess."""
    if _fits([entry.size for _, entry in entries]):
        return
    sizes = []
    with closing(iter_unpacked(entries)) as payloads:
        for (_, entry), payload in zip(entries, payloads, strict=True):
            with suppress(FormatError):  # damage is reported when the image is read
                if size := _wanted_bytes(entry, payload.result(), is_wanted):
                    sizes.append(size)
            if not _fits(sizes):
                raise InputError(
                    f"-k selects more code of {name} than the limit of {MOST_IMAGES} images and {MOST_BYTES >> 20} MiB."
                    " Select fewer kernels, or one architecture with -a. `show --view resources` lists them all."
                )


def _fits(sizes: Sequence[int]) -> bool:
    return len(sizes) <= MOST_IMAGES and sum(sizes) <= MOST_BYTES


def _wanted_bytes(entry: Entry, image: memoryview, is_wanted: Callable[[str], bool]) -> int:
    if entry.kind == "cubin":
        return sum(kernel.size for kernel in Cubin(image).entries if is_wanted(kernel.name))
    text = decode_ptx(image)
    return len(keep_entries(text, is_wanted)) if any(map(is_wanted, iter_entry_names(text))) else 0
