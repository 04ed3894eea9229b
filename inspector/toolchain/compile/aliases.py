"""ASCII aliases for file names with special characters.

The front end, cicc and nvdisasm each garble a name such as `é.cu` in a way of their own, and ptxas cannot
read one with a quote. So such names are swapped in the preprocessor's line markers, and swapped back afterwards.
"""

import os
import re
from pathlib import Path

from inspector.formats.nvcc.preprocessed import unescape_bytes

_ODD_MARKER = re.compile(rb'(# \d+ ")((?=[ !#-\[\]-~]*+[^ -\[\]-~\n])(?:[^"\\\n]|\\.)*)')
_ODD_BYTE = re.compile(rb"[^ !#-\[\]-~]")
_ALIAS_RUN = re.compile(r"~x[0-9A-F]{2}~(?:~x[0-9A-F]{2}~)*")  # a literal start makes the search of megabytes fast


def plain_markers(preprocessed: Path) -> None:
    text = preprocessed.read_bytes()
    plain, swaps = _ODD_MARKER.subn(lambda marker: marker[1] + _alias(unescape_bytes(marker[2])), text)
    if swaps:
        preprocessed.write_bytes(plain)


def real_name(alias: str) -> str:
    """Decodes an alias into the name on disk."""
    return _ALIAS_RUN.sub(lambda run: os.fsdecode(_bytes_of(run[0])), alias)


def readable(text: str) -> str:
    """Decodes the aliases in `text` for display, replacing characters that would end a quoted name."""

    def restore(run: re.Match[str]) -> str:
        return re.sub(r'["\\\x00-\x1f]', "\ufffd", _bytes_of(run[0]).decode(errors="replace"))

    return _ALIAS_RUN.sub(restore, text)


def alias_of(name: str) -> str:
    return _alias(os.fsencode(name)).decode()


def _alias(name: bytes) -> bytes:
    return _ODD_BYTE.sub(lambda byte: b"~x%02X~" % byte[0][0], name)


def _bytes_of(run: str) -> bytes:
    return bytes.fromhex(re.sub("[~x]", "", run))
