"""Lexers for syntax highlighting.

Pygments' own PTX lexer rejects guards, `|` and `::`, and its "sass" is the CSS language. Its CUDA lexer looks
for function definitions at every token, which took most of a report's time.
"""

import re
from collections.abc import Iterator
from functools import cache

from pygments.lexer import Lexer, RegexLexer
from pygments.lexers.special import TextLexer
from pygments.token import Comment, Keyword, Name, Number, Punctuation, String, Text, _TokenType

from inspector.formats.brackets import LITERAL
from inspector.render.blocks import Language

_COMMON = [
    (r"\s+", Text),
    (r"//.*|/\*[\s\S]*?\*/", Comment),
    (r'"(?:[^"\\\n]|\\.)*"', String),
    (r"@!?[%\w]+", Name.Decorator),
    (r"[\w$.]+:(?!:)", Name.Label),
    (r"\d[\w.]*(?:(?<=e)[-+]\d+)?", Number),
]


_CUDA_KEYWORDS = frozenset(
    """alignas alignof asm auto bool break case catch char class const const_cast consteval constexpr continue
    decltype default delete do double dynamic_cast else enum explicit extern false final float for friend goto if
    inline int long mutable namespace new noexcept nullptr operator override private protected public
    reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template
    this throw true try typedef typename union unsigned using virtual void volatile while __constant__ __device__
    __forceinline__ __global__ __host__ __launch_bounds__ __managed__ __noinline__ __restrict__ __shared__""".split()  # noqa: SIM905
)


class CudaLexer(Lexer):
    name = "CUDA"
    _KINDS = (Comment, Comment.Preproc, String, Number, Name, Text)
    _TOKEN = re.compile(
        r"(//(?:\\\n|.)*|/\*[\s\S]*?(?:\*/|\Z))"
        r"|(^[ \t]*#[ \t]*\w+(?:(?<=include)[ \t]*<[^>\n]*>)?)"
        rf'|(R"\([\s\S]*?(?:\)"|\Z)|{LITERAL})'
        r"|(\.?\d(?:[eEpP][-+]|[\w.'])*)"
        r"|(\w+)"
        r"|([^\w/\"'.\n]+|[\s\S])",
        re.M,
    )

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, _TokenType, str]]:
        for token in self._TOKEN.finditer(text):
            kind = Keyword if token[0] in _CUDA_KEYWORDS else self._KINDS[(token.lastindex or 0) - 1]
            yield token.start(), kind, token[0]


class PtxLexer(RegexLexer):
    name = "PTX"
    tokens = {  # noqa: RUF012
        "root": [
            *_COMMON,
            (r"%[\w.]+", Name.Variable),
            (r"\.\w+", Keyword.Declaration),
            (r"[a-z]\w*(?:(?:\.|::)\w+)+|(?:bra|call|ret|exit|trap)\b", Keyword),
            (r"[\w$]+", Name),
            (r".", Punctuation),
        ]
    }


class SassLexer(RegexLexer):
    name = "SASS"
    tokens = {  # noqa: RUF012
        "root": [
            *_COMMON,
            (r"(?:U?[RP](?:\d+|[ZT])|B\d+|SR_?\w+)\b[\w.]*", Name.Variable),
            (r"[A-Z][\w.]*", Keyword),
            (r"[\w$.]+", Name),
            (r".", Punctuation),
        ]
    }


class HostAssemblyLexer(RegexLexer):
    """Its symbols are demangled, which no assembler's lexer expects."""

    name = "assembly"
    tokens = {  # noqa: RUF012
        "root": [
            (r"^ +[a-z][\w.]*", Keyword),
            (r"\n", Text),
            *_COMMON,
            (r"%\w+", Name.Variable),
            (r"[\w.]+", Name),
            (r".", Punctuation),
        ]
    }


def language_of(source_name: str) -> Language:
    return "python" if source_name.lower().endswith(".py") else "cuda"


@cache
def lexer_for(language: Language) -> Lexer:
    if language == "python":
        from pygments.lexers.python import PythonLexer  # slow to load, and seldom needed

        return PythonLexer(stripnl=False, ensurenl=False)
    lexers: dict[Language, type[Lexer]] = {
        "cuda": CudaLexer,
        "ptx": PtxLexer,
        "sass": SassLexer,
        "asm": HostAssemblyLexer,
        "text": TextLexer,
    }
    return lexers[language](stripnl=False, ensurenl=False)
