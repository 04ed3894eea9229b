"""The cause and the fix for common compiler messages, from `hints.toml`."""

import re
from collections.abc import Sequence

from inspector.reference import load_table
from inspector.reference.instructions import explain

_MISSING_HEADER = r'(\S+): No such file or directory|cannot open source file "([^"]+)"'


def missing_header(message: str) -> str | None:
    found = re.search(_MISSING_HEADER, message)
    return found and (found[1] or found[2])


def error_hint(message: str, detail: str = "") -> str | None:
    if header := missing_header(message):
        return _missing_header_hint(header, detail)
    for entry in load_table("hints")["messages"]:
        if match := re.search(entry["pattern"], message):
            since = explain(match.groupdict().get("opcode", "")).since
            return str(entry["hint"]).format(**match.groupdict(), example=f", such as `-a {since}`" if since else "")
    return None


def disabling_macro_hint(detail: str, definitions: Sequence[str]) -> str | None:
    """For an error that a macro causes by turning off part of a header. `definitions` are flags and source texts."""
    for entry in load_table("hints")["macros"]:
        defines = rf"(?:^-D|^|,|#\s*define\s+){entry['macro']}\b"
        if re.search(entry["pattern"], detail) and any(re.search(defines, text) for text in definitions):
            return (
                f"`{entry['macro']}` is defined, which turns off {entry['feature']}. "
                f"Use {entry['instead']} instead, or undefine the macro."
            )
    return None


def _missing_header_hint(header: str, detail: str) -> str | None:
    for entry in load_table("hints")["headers"]:
        if re.match(entry["pattern"], header) and re.search(entry.get("included_from", ""), detail):
            how = entry.get("how") or f"install it with `pip install {entry['package']}`, or use a full CUDA toolkit"
            return f"`{header}` belongs to {entry['library']}: {how}."
    return None
