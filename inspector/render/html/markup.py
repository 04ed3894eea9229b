"""The Jinja environment, and the few filters that turn text into markup. Every one escapes its input."""

import base64
import contextlib
import hashlib
import html
import posixpath
import re
from functools import cache, lru_cache
from importlib.resources import files
from itertools import groupby
from pathlib import Path

import jinja2
import msgspec
from jinja2.bccache import Bucket
from markupsafe import Markup, escape
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType, is_token_subtype

from inspector.model.source import Location
from inspector.render.blocks import Language, Text, cell_text
from inspector.render.lexers import lexer_for

_CODE_SPAN = re.compile(r"`([^`]*)`")
_IMPORT = re.compile(r'^import (?:[^;"]+ from )?"([^"]+)";\n', re.M)
_EXPORT = re.compile(r"^export ", re.M)
_CLASSES = {Comment.Preproc: "k", Comment: "c", Keyword: "k", String: "s", Number: "n", Name.Variable: "r"}


def render_page(template: str, *, styles: list[str], scripts: list[str], **context: object) -> str:
    """A self-contained page. Its content security policy allows only its own script, and no network requests."""
    script = _bundle(tuple(scripts))
    return (
        environment()
        .get_template(template)
        .render(
            style=stylesheet("palette.css", "base.css", "picture.css", *styles),
            script=Markup(script),
            script_digest=_digest(script),
            **context,
        )
    )


def with_reloading(page: str, version: str) -> str:
    """Adds a script that polls the server and reloads the page when the server's version changes."""
    script = _bundle(("reload.js",))
    head, _, rest = page.partition("script-src ")
    body, end, tail = rest.rpartition("</body>")
    element = Markup('<script data-version="{}">{}</script>').format(version, Markup(script))
    return f"{head}connect-src 'self'; script-src 'sha256-{_digest(script)}' {body}{element}{end}{tail}"


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def stylesheet(*names: str) -> Markup:
    return Markup("\n".join(map(_asset, names)))


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Caches compiled templates in `__pycache__`, if that folder is writable."""

    def __init__(self) -> None:
        super().__init__(str(files("inspector.templates") / "__pycache__"), f"%s.jinja-{jinja2.__version__}")

    def dump_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def environment() -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader("inspector.templates", ""),
        bytecode_cache=_CompiledTemplates(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters |= {
        "prose": prose,
        "coloured": coloured,
        "cell_text": cell_text,
        "json": _json,
        "script_data": script_data,
        "kind": _kind,
    }
    jinja.tests["location"] = lambda value: isinstance(value, Location)
    jinja.tests["text"] = lambda value: isinstance(value, Text)
    return jinja


def prose(text: str) -> Markup:
    if text.count("`") % 2:  # an unpaired backtick comes from the user's text
        return escape(text)
    escaped = str(escape(text))  # given Markup, the `re` of Python 3.11 would escape the tags too
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", escaped))


@lru_cache(maxsize=1024)  # stubs repeat themselves
def coloured(text: str, language: Language) -> Markup:
    return Markup("\n").join(coloured_lines(text, language))


def coloured_lines(text: str, language: Language) -> list[Markup]:
    """Highlights `text`. Each returned line is valid markup by itself, even inside a multi-line comment."""
    pieces = []
    tokens = lexer_for(language).get_tokens_unprocessed(text)
    for css_class, run in groupby(tokens, key=lambda token: _class_of(token[1])):
        piece = html.escape("".join([token[2] for token in run]), quote=False)
        opening = f'<i class="{css_class}">'
        pieces.append(opening + piece.replace("\n", f"</i>\n{opening}") + "</i>" if css_class else piece)
    return list(map(Markup, "".join(pieces).split("\n")))


@cache
def _class_of(token: _TokenType) -> str:
    return next((css_class for kind, css_class in _CLASSES.items() if is_token_subtype(token, kind)), "")


@cache
def _asset(name: str) -> str:
    return files("inspector.templates").joinpath(name).read_text(encoding="utf-8")


@cache
def _bundle(scripts: tuple[str, ...]) -> str:
    """Concatenates modules in dependency order. They then share one scope, so top-level names must be unique."""
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in modules:
            for imported in _IMPORT.findall(_asset(name)):
                add(posixpath.normpath(posixpath.join(posixpath.dirname(name), imported)))
            modules[name] = _EXPORT.sub("", _IMPORT.sub("", _asset(name)))

    for name in scripts:
        add(name)
    return '"use strict";\n{\n' + "\n".join(modules.values()) + "}" if modules else ""


def script_data(value: object) -> Markup:
    """JSON for a script element. Only `</` and `<!` can end or confuse one, and names are full of angle brackets."""
    return Markup(msgspec.json.encode(value).decode().replace("</", "\\u003c/").replace("<!", "\\u003c!"))


def _json(value: object) -> Markup:
    """JSON for a single-quoted attribute, in which the many double quotes need no escaping."""
    return Markup(html.escape(msgspec.json.encode(value).decode(), quote=False).replace("'", "&#39;"))


def _kind(block: object) -> str:
    return type(block).__name__.lower()
