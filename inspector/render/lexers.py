"""Colouring. Pygments' own PTX lexer rejects guards, `|` and `::`, and its "sass" is the CSS language."""

from functools import cache

from pygments.lexer import Lexer, RegexLexer
from pygments.lexers import CudaLexer, TextLexer
from pygments.token import Comment, Keyword, Name, Number, Punctuation, String, Text

from inspector.render.blocks import Language

_COMMON = [
    (r"\s+", Text),
    (r"//.*|/\*[\s\S]*?\*/", Comment),
    (r'"(?:[^"\\\n]|\\.)*"', String),
    (r"@!?[%\w]+", Name.Decorator),
    (r"[\w$.]+:(?!:)", Name.Label),
    (r"\d[\w.]*(?:(?<=e)[-+]\d+)?", Number),
]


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


@cache
def lexer_for(language: Language) -> Lexer:
    lexers: dict[Language, type[Lexer]] = {
        "cuda": CudaLexer,
        "ptx": PtxLexer,
        "sass": SassLexer,
        "text": TextLexer,
    }
    return lexers[language](stripnl=False, ensurenl=False)
