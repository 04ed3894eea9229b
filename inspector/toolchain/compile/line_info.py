"""Saves a run of cicc by deriving the plain PTX from the `-lineinfo` PTX.

Reported sizes are right only if the result matches nvcc's byte for byte. So this is done only for releases and flags
where that has been checked; otherwise cicc runs twice.
"""

import re

from inspector.toolchain.compile.plan import Command

LINE_INFO = "-generate-line-info"
_CHECKED_RELEASES = ("13.4.",)
# The cicc flags that have been checked: front-end options, file names and floating-point modes.
_CHECKED_FLAG = re.compile(
    r"""--c\+\+\d+ | --(?:static-host-stub|device-hidden-visibility|allow_managed|extended-lambda|relaxed_constexpr)
    | --(?:gnu|clang)_version=\d+ | --clang | --device-c | --simt-only | --no-version-ident
    | -w | --display_error_number | --promote_warnings | --diag_(?:suppress|warning|error)(?:=.*)?
    | --\w+_(?:file|path)_name | -o | -arch | -m64 | -tused | -maxreg | -kernel-params-are-restrict
    | -(?:ftz|prec_div|prec_sqrt|fmad)=[01] | -fast-math | --gen_div_approx_ftz""",
    re.X,
)
_POSITION = re.compile(rb"^(?:\t\.loc\t.*|\$L__(?:tmp|func_begin|func_end)\d+:)\n", re.M)
_END_OF_ASSEMBLY = b"\n\t// end inline asm"


def can_share_run(command: Command, version: str) -> bool:
    flags = (word for word in command.argv if word.startswith("-"))
    is_checked = version.startswith(_CHECKED_RELEASES) and all(map(_CHECKED_FLAG.fullmatch, flags))
    return command.stage == "compile" and is_checked


def without_line_info(ptx: bytes) -> bytes:
    """The table of files and the debugging strings come last. NVVM 7 builds for sm_90 and older."""
    code, tables, _ = _POSITION.sub(b"", ptx).partition(b"\n\t.file\t1 ")
    if not tables:
        return ptx
    if b"Based on NVVM 7." in code:
        return code.rstrip(b"\n") + b"\n\n"
    return code.replace(b"\n" + _END_OF_ASSEMBLY, _END_OF_ASSEMBLY) + b"\n"
