"""The MkDocs plug-in: `plugins: [cuinspect]`.

MkDocs' HTML does not name a code block's language, so listings are read from each page's final Markdown and then found
in the HTML by their text. The site's search index is built before that, and holds only the author's words.
"""

import re
from collections import defaultdict, deque
from pathlib import Path
from typing import Any

from markupsafe import Markup
from mkdocs.config import config_options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, get_plugin_logger
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from inspector.cli.batch import run_all
from inspector.errors import InputError, InspectorError
from inspector.render.html.embedded import site_assets
from inspector.teach.plugins import CodeBlock, SiteAnnotator, SiteOptions
from inspector.teach.read.classify import file_name_in
from inspector.teach.read.document import Document
from inspector.teach.read.tokens import first_line

_TITLE = re.compile(r'<span class="filename">(.*?)</span>')
_NUMBERED_BLOCK = r'<table class="[\w-]*table">\s*<tr>\s*<t[dh][^>]*(?:linenos|filename).*?</table>'
_CODE_BLOCK = re.compile(rf'{_NUMBERED_BLOCK}|(?:<span class="filename">[^<]*</span>)?<pre\b.*?</pre>', re.S)
_LINE_NUMBER = re.compile(r'<span class="linenos[^>]*>[^<]*</span>')

_log = get_plugin_logger("cuinspect")


class Plugin(BasePlugin):  # type: ignore[type-arg, no-untyped-call]
    config_scheme = tuple((name, config_options.Type(object)) for name in SiteOptions.__struct_fields__)

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> None:
        for name, text in site_assets().items():
            files.append(File.generated(config, f"assets/{name}", content=text))
        config.extra_css.append("assets/cuinspect.css")
        config.extra_javascript.append("assets/cuinspect.js")

    def on_env(self, env: Any, /, *, config: MkDocsConfig, files: Files) -> None:
        """Runs after every page is read, and before any is written."""
        settings = {name: value for name, value in self.config.items() if value is not None}
        docs = Path(config.docs_dir)
        try:
            annotator = SiteAnnotator(settings, Path(config.config_file_path).parent, docs)
            pages = (file.page for file in files.documentation_pages() if file.page)
            documents = {page.file.src_uri: document for page in pages if (document := _read(page, docs, annotator))}
            self._blocks = dict(zip(documents, annotator.annotate(list(documents.values()), run_all), strict=True))
        except InspectorError as error:
            raise PluginError(f"cuinspect: {error}") from error
        for name, blocks in self._blocks.items():
            for block in blocks:
                for log, messages in ((_log.warning, block.warnings), (_log.info, block.remarks)):
                    for message in messages:
                        log(f"{name}:{first_line(block.token)}: {message}")

    def on_post_page(self, output: str, /, *, page: Page, config: MkDocsConfig) -> str:
        waiting: dict[str, deque[CodeBlock]] = defaultdict(deque)
        for block in self._blocks.get(page.file.src_uri, ()):
            waiting["".join(block.token.content.split())].append(block)

        def replaced(found: re.Match[str]) -> str:
            code = _LINE_NUMBER.sub("", found[0][found[0].rfind("<pre") :])
            same = waiting["".join(Markup(code).striptags().split())]
            html = same.popleft().html if same else ""
            titles = (title[0] for title in _TITLE.finditer(found[0]) if title[1] != file_name_in(title[1]))
            return "".join([*titles, html]) if html else found[0]  # a card shows a file name itself

        output = _CODE_BLOCK.sub(replaced, output)
        for block in (block for same in waiting.values() for block in same if block.html):
            _log.info(f"{page.file.src_uri}:{first_line(block.token)}: This block was checked, but is not on the page.")
        return output


def _read(page: Page, docs: Path, annotator: SiteAnnotator) -> Document | None:
    if page.markdown is None:  # unchanged, in a --dirty build
        return None
    source = page.file.content_string
    front_matter = source.removesuffix(page.markdown) if source.endswith(page.markdown) else ""
    try:
        document = Document(docs / page.file.src_uri, "\n" * front_matter.count("\n") + page.markdown, annotator.course)
    except InputError as error:
        _log.warning(str(error))
        return None
    for message in document.log.errors:
        _log.warning(message)
    return document
