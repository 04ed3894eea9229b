"""Classifies lines and blocks of a chapter as prose, CUDA, PTX, SASS, compiler messages or shell commands."""

import re
from typing import Literal

from inspector.formats.comments import blank_comments
from inspector.formats.nvcc.diagnostics import parse_diagnostics

Kind = Literal["listing", "ptx", "sass", "stub", "fatbin", "diagnostics", "other"]

FILE_NAME = r"[\w+-][\w./+-]*\.(?i:cuh?|h|hpp|cpp|cc|c)\b"
# The start of a command line, after any prompt.
NVCC = r"[ \t]*(?:(?:\$>?|[%!>]) ?|[\w.-]+@\S{1,200}[$#] )?(?:\S{0,200}/)?nvcc[ \t]+(?=['\"]?-|\\|\S+\.c(?:u|pp)?\b)"
SHELL_LINE = re.compile(rf"{NVCC}|\s*(?:\$>? [\w.]|\./\w)")
_PTX_LINE = re.compile(
    r"""\s*(?:\.(?:version|target|address_size|visible|entry|func|extern|weak|reg|param|local|shared|global|const|loc)\s
      | (?:@!?%\w+\s+)?[a-z]\w*(?:[.:]+\w+)+\s+[^;=(]*%\w[^;]*; | \$?L\w*BB[\d_]+:)""",
    re.X,
)
_SASS_LINE = re.compile(r"\s*(?:/\*[0-9a-f]{4}\*/\s*\S|(?:@!?U?P\w\s+)?[A-Z][A-Z\d_.]+\s+[^;=]*\bU?R(?:\d+|Z)\b[^;]*;)")

CODE_TAGS = {"cuda", "cu", "cuh", "cuda-cpp", "cuda-c", "cuda-c++", "cpp", "c++", "cxx", "cc", "c", "h", "hpp"}
_DIRECTIVE = re.compile(
    r"\s*#\s*(?:include\s*[<\"]|define \w|pragma \w|undef \w|ifn?def \w|if |elif |else\s*$|endif\b)"
)
_KEYWORD = (
    r"(?:__\w+__|const|constexpr|static|inline|extern|volatile|unsigned|signed|long|short|int|char|float|double|bool"
    r"|void|auto|struct|class|enum|typedef|typename|using|namespace|virtual|return|else|new|public|final|override)\b"
)
_OPENS_CODE = re.compile(rf"\s*(?:template\s*<.*|(?:{_KEYWORD}\s*)+|__\w+__ .*[(),]|\.\.\.|…)\s*$")
_FOUR_WORDS = re.compile(rf"(?:(?<![\w.])(?!{_KEYWORD})[^\W\d_][^\W_]*(?:['’]\w+)?:? ){{3}}(?!{_KEYWORD})[^\W\d_]")
_UNSPACED_SCRIPT = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{2}")  # Chinese, Japanese and Korean
_STUB = re.compile(
    r"__device_stub_\w+\s*\(|__cudaLaunchPrologue\s*\(|__cudaPushCallConfiguration\s*\(|__cudaRegister\w+\s*\("
)
_FIRST_LINE_NAME = re.compile(
    rf"\s*(?:/[/*][/*=-]*\n\s*(?:/[/*]|\*)|//|/\*|%%writefile)[/*=\s-]*+(?i:@?file(?:name)?\s*:?\s+|file(?:name)?:)?({FILE_NAME})"
)


def masked(code: str) -> str:
    """The code with comments and literals blanked, to the same length and lines."""
    return blank_comments(code, literal_fill=" ")


def is_prose(line: str) -> bool:
    """Whether the line has four plain words in a row, which code never does."""
    code = masked(line)
    return bool(_FOUR_WORDS.search(code) or _UNSPACED_SCRIPT.search(code)) and not _DIRECTIVE.match(line)


def is_code(line: str, following: str = "") -> bool:
    """Whether the line could stand outside all brackets in C++, PTX or SASS."""
    if _DIRECTIVE.match(line) or line.lstrip().startswith(("//", "/*")) or _PTX_LINE.match(line):
        return True
    code = masked(line).strip()
    if not code or is_prose(line) or SHELL_LINE.match(line) or re.match(r"[•*-] |\d+[.)] ", code):
        return False
    is_left_open = code.endswith((",", "(")) and code.count("(") > code.count(")")
    has_body_below = following.lstrip().startswith("{")
    return code.endswith((";", "{", "}")) or is_left_open or has_body_below or bool(_OPENS_CODE.match(code))


def kind_of(text: str, tag: str = "") -> Kind:
    """Classifies a code block. Authors tag pasted output as any language, so the text outweighs the tag."""
    if tag in ("markdown", "md") or re.search(r"(?m)^[ \t]*(?:```|~~~)", text):
        return "other"
    code = masked(text)
    lines = [line for line in text.split("\n") if line.strip()]
    if re.search(r"(?m)^[ \t]*Fatbin \w+ code:", text):
        return "fatbin"
    if _STUB.search(code) and "__global__" not in code:
        return "stub"
    if "__global__" not in code and not re.search(r"\basm\b", code):
        if tag == "ptx" or any(map(_PTX_LINE.match, code.split("\n"))):
            return "ptx"
        if any(map(_SASS_LINE.match, lines)):
            return "sass"
    if any(map(is_diagnostic, code.split("\n"))):
        return "diagnostics"
    if not lines or SHELL_LINE.match(lines[0]):
        return "other"
    if tag:
        return "listing" if tag in CODE_TAGS else "other"
    is_mostly_code = sum(map(is_code, lines)) > len(lines) / 2
    return "listing" if is_mostly_code and re.search(r";|#include|__global__", code) else "other"


def is_diagnostic(line: str) -> bool:
    """Whether the line is a compiler message, rather than a label or a program's own "CUDA error: ..."."""
    from_compiler = re.match(r"\s*(?:error|warning|ptxas|nvcc|\S+[(:]\d)", line)
    is_label = masked(line).rstrip().endswith(";") and line.lstrip().startswith(("error", "warning"))
    return bool(from_compiler and not is_label and parse_diagnostics(line.strip(), ""))


def name_in_first_line(code: str) -> str | None:
    """The file name in a comment on the first line, or on the second line of a banner."""
    match = _FIRST_LINE_NAME.match(code)
    return match[1] if match else None


def file_name_in(caption: str) -> str | None:
    found = re.search(FILE_NAME, caption)
    return found[0] if found else None


def unwrapped_messages(text: str) -> str:
    """Rejoins compiler messages that the author wrapped to fit the page."""
    lines: list[str] = []
    for line in text.split("\n"):
        if lines and is_diagnostic(lines[-1]) and re.match(r"[a-z][^;]*$", line) and not is_diagnostic(line):
            lines[-1] += f" {line}"
        else:
            lines.append(line.strip() if is_diagnostic(line) else line)
    return "\n".join(lines)
