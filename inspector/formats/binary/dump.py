"""Parses saved output of `cuobjdump -ptx` or `-sass`, which has a heading for each image and the requested code.

Fatbin elf code:
arch = sm_80
        Function : _Z5twicePf
        /*0180*/  @P0 BRA 0xf0 ;   /* 0xffffff6000000947 */
"""

import hashlib
import re
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.formats.binary.fatbin import Entry, EntryForm, Payload
from inspector.formats.binary.reader import Reader
from inspector.formats.kernel_names import kernel_names
from inspector.formats.sass import FIRST_WITH_WIDE_INSTRUCTIONS, decode_controls, parse_sass_function
from inspector.model.architecture import Arch
from inspector.model.code import SassFunction
from inspector.model.program import ImageKind, Kernel
from inspector.model.record import Record

# The command may have been saved with it. A lone cubin's has no heading.
_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s*+(?:[^\n]{0,200}\bcuobjdump\b|member )[^\n]*+){0,9}"
    rb"\s*+(?:Fatbin \w+ code:|code for sm_\d|Resource usage:)"
)
_HEADING = re.compile(rb"^(?:\xef\xbb\xbf)?(?:member (?P<member>[^\r\n]*):|\t?Fatbin (?P<kind>\w+) code:)", re.M)
_FIELDS = re.compile(rb"\s*=+[ \r]*\n((?:\t?[^\s.][^\n]*\n?)*)")
_PTX = re.compile(rb"^[ \t]*\.version\s", re.M)
_SASS = re.compile(rb"code for (sm_\w+)")
_KINDS: dict[bytes, ImageKind] = {b"elf": "cubin", b"ptx": "ptx", b"nvvm": "ltoir"}
_FUNCTION = re.compile(r"^[ \t]*Function : (\S+)", re.M)
_USAGE = re.compile(r"^[ \t]*Function (\S+):\s+REG:(\d{1,9}) STACK:(\d{1,9}|UNKNOWN) SHARED:(\d{1,9})(.*)", re.M)
_ADDRESS = re.compile(r"^[ \t]*/\*([0-9a-f]{4,8})\*/", re.M)
_JUMP = re.compile(
    r"(?P<guard>@\S+ +)?\b(?P<opcode>BRA|BSSY|SSY|PBK|PCNT|PRET|CAL|CALL\.REL|RET\.REL|WARPSYNC\.COLLECTIVE|LEPC)\b"
    r"[^;\n]{0,80} (?P<target>0x[0-9a-f]{1,8})(?= *(?:;|\}))"
)
_UPPER_WORD = re.compile(r"0x[0-9a-f]{16} \*/\s+/\* (0x[0-9a-f]{16}) \*/")
_FIRST_TO_RESERVE_SHARED, _RESERVED_SHARED = 90, 1024


class DumpedImage(Record):
    entry: Entry
    member: str | None  # of an archive
    source: str | None  # the file that it was compiled from, given with -lineinfo


def is_dump(head: bytes) -> bool:
    return bool(_START.match(head))


def read_images(reader: Reader) -> list[DumpedImage]:
    text = bytes(reader.slice(reader.start, len(reader), "cuobjdump's output"))
    headings = list(_HEADING.finditer(text))
    if not headings:
        named = _SASS.search(text)
        if not (arch := named and Arch.named(named[1].decode())):
            raise reader.error(reader.start, "a line that names the architecture, as `cuobjdump -sass` prints")
        return [DumpedImage(_entry("cubin", arch, "", text, 0, len(text), reader.start), None, None)]
    images, member = [], None
    for heading, end in zip(headings, [*(h.start() for h in headings[1:]), len(text)], strict=True):
        if heading["member"]:
            member = heading["member"].rpartition(b":")[2].decode(errors="replace")
        elif kind := _KINDS.get(heading["kind"]):
            found = _FIELDS.match(text, heading.end(), end)
            fields = dict(re.findall(r"(\w+) = *(.*?)\s*$", found[1].decode(errors="replace"), re.M)) if found else {}
            if not (arch := Arch.named(fields.get("arch", ""))):
                raise reader.error(reader.start + heading.start(), "a line `arch = sm_…` under this heading")
            version = ".".join(re.findall(r"\d{1,9}", fields.get("version", "")))
            entry = _entry(kind, arch, version, text, heading.start(), end, reader.start)
            images.append(DumpedImage(entry, member, fields.get("identifier")))
    return images


def _entry(kind: ImageKind, arch: Arch, version: str, text: bytes, start: int, end: int, base: int) -> Entry:
    code = (_PTX if kind == "ptx" else _SASS).search(text, start, end)
    first = code.start() if code and kind == "ptx" else start
    payload = Payload(base + first, end - first, end - first, None)
    form: EntryForm = "heading" if not code else "image" if kind == "ptx" else "listing"
    return Entry(kind, arch, version, base + start, end - start, payload.size, payload, form=form)


class Listing:
    """The SASS listing of one cubin. It has register counts only if `-res-usage` was given."""

    def __init__(self, data: bytes | memoryview, arch: Arch) -> None:
        text = str(data, "utf-8", "replace")
        self._arch = arch
        self._usage = {usage[1]: usage for usage in _USAGE.finditer(text)}
        pieces = _FUNCTION.split(text)
        self.code = dict(zip(pieces[1::2], pieces[2::2], strict=True))

    def iter_kernels(self) -> Iterator[Kernel]:
        """Under -rdc and -G, device functions are listed too. Only a kernel has parameters, and no caller."""
        for symbol, code in self.code.items():
            usage = self._usage.get(symbol)
            is_kernel = "CONSTANT[0]" in usage[5] if usage else not re.search(r"\bRET\.ABS\b", code)
            if is_kernel:
                yield self._kernel(symbol, code, usage)

    def function(self, symbol: str) -> SassFunction:
        code = self.code[symbol]
        words = _UPPER_WORD.findall(code) if self._arch.number >= FIRST_WITH_WIDE_INSTRUCTIONS else []
        controls = decode_controls(int(word, 16) for word in words)
        return replace(parse_sass_function(symbol, _with_labels(symbol, code)), controls=controls)

    def _kernel(self, symbol: str, code: str, usage: re.Match[str] | None) -> Kernel:
        width = 16 if self._arch.number >= FIRST_WITH_WIDE_INSTRUCTIONS else 8
        size = max((int(address, 16) + width for address in _ADDRESS.findall(code[-4096:])), default=None)
        registers = stack = shared = None
        if usage:
            registers, stack, shared = (int(n) if n.isdigit() else None for n in usage.group(2, 3, 4))
        if shared and shared >= _RESERVED_SHARED and self._arch.number >= _FIRST_TO_RESERVE_SHARED:
            shared -= _RESERVED_SHARED
        return Kernel(
            *kernel_names(symbol),
            params=(),
            registers=registers,
            shared_bytes=shared,
            stack_bytes=stack,
            code_bytes=size,
            code_digest=hashlib.sha256(" ".join(code.partition("..........")[0].split()).encode()).hexdigest()[:32],
            has_params=False,
        )


def _with_labels(symbol: str, code: str) -> str:
    """Replaces cuobjdump's numeric jump targets with labels, as nvdisasm prints them."""
    labels: dict[int, dict[str, None]] = {}

    def labelled(jump: re.Match[str]) -> str:
        target, name = int(jump["target"], 16), symbol  # a return counts from the function's start
        if jump["opcode"] != "RET.REL":
            is_call = jump["opcode"].startswith("CAL") and not jump["guard"]
            name = f"$function_at_{target:04x}" if is_call else f".L_{target:04x}"
            labels.setdefault(target, {})[name] = None
        return f"{jump[0].removesuffix(jump['target'])}`({name})"

    code = _JUMP.sub(labelled, code)
    return _ADDRESS.sub(lambda row: "".join(f"{name}:\n" for name in labels.get(int(row[1], 16), ())) + row[0], code)
