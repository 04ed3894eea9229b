"""Cards and views inside someone else's page: a Sphinx or MkDocs site, or a notebook."""

import re
from collections.abc import Sequence
from functools import cache

from inspector.render.blocks import Block
from inspector.render.html.chapter import Part, PlainBlocks
from inspector.render.html.markup import environment, stylesheet
from inspector.render.views.excerpt import source_as_code

# The unused id gives every nested rule more specificity than the theme's rules have.
_SCOPE = ":is(.cuinspect, #cuinspect)"
_DARK_THEMES = (
    '[data-theme="dark"], [data-md-color-scheme="slate"], [data-bs-theme="dark"], html.dark, '
    '[data-jp-theme-light="false"], .vscode-dark, html[theme="dark"]'
)


@cache
def embedded_stylesheet() -> str:
    """The page's styles, confined to `.cuinspect` and coloured by the surrounding theme rather than the system."""
    light, dark = re.findall(r":root \{([^}]*)\}", stylesheet("palette.css"))
    rules = stylesheet("base.css", "picture.css", "blocks.css", "chapter-cards.css", "embedded.css")
    return f"""\
{_SCOPE} :where(:not(svg, svg *)), {_SCOPE} :where(*)::before, {_SCOPE} :where(*)::after {{ all: revert; }}
{_SCOPE} {{ {light} color-scheme: light; }}
@media screen {{ :is({_DARK_THEMES}) {_SCOPE} {{ {dark} color-scheme: dark; }} }}
@media screen and (prefers-color-scheme: dark) {{ [data-theme="auto"] {_SCOPE} {{ {dark} color-scheme: dark; }} }}
{_SCOPE} {{
{rules}
}}
"""


def site_assets() -> dict[str, str]:
    """The files that a page with `cards_html` must load."""
    return {"cuinspect.css": embedded_stylesheet(), "cuinspect.js": f"{{\n{stylesheet('chapter-cards.js')}}}\n"}


def cards_html(parts: Sequence[Part]) -> str:
    return environment().get_template("embedded.html").render(parts=parts, source_as_code=source_as_code)


def cell_html(blocks: Sequence[Block]) -> str:
    """A notebook cell's output. It carries its own styles, so that it survives an export."""
    return f"<style>{embedded_stylesheet()}</style>\n{cards_html([PlainBlocks(blocks)])}"
