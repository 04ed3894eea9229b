"""Runs `annotate` and prints its messages. It is a separate module so that `--help` does not import it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from inspector.cli.batch import run_all
from inspector.cli.console import echo, echo_blocks, echo_error, echo_json
from inspector.cli.options import COULD_NOT, FINDING, Settings
from inspector.cli.output import Output
from inspector.render.blocks import Text
from inspector.teach.annotation import Annotation, ErrorMessage, Message, StatusMessage
from inspector.teach.chapter import Chapter
from inspector.teach.compile.as_shown import include_paths
from inspector.teach.compile.compiler import Compiler
from inspector.teach.output.site import Site
from inspector.teach.output.summary import summary_json
from inspector.teach.read.files import find_documents


def run_annotation(annotation: Annotation, paths: Sequence[Path], output: Path | None, settings: Settings) -> int:
    """Returns the exit status. The paths are validated before anything is compiled."""
    if output:
        Output(output).require_not_among(paths)
    status = _print(annotation.read(find_documents(paths, include_paths(settings.flags)), paths), annotation)
    files = [chapter.document.path for chapter in annotation.chapters]
    site = Site(paths, files, output) if output and files else None
    if site:
        Output(site.output).require_free(_page_sources(site))
    compiler = Compiler(settings.archs, settings.flags, settings.toolkit, settings.cache, settings.timeout)
    status |= _print(annotation.run(compiler, run_all), annotation)
    if site:
        _write_site(site, annotation.chapters, compiler.name)
    _print(annotation.iter_notes(), annotation)
    if site:
        echo(f"Wrote {site.front_page}", err=True)
    if annotation.as_json:
        echo_json(summary_json(annotation.chapters))
    return status or (FINDING if annotation.has_finding else 0)


def _print(messages: Iterable[Message], annotation: Annotation) -> int:
    status = 0
    for message in messages:
        match message:
            case ErrorMessage(text):
                echo_error(text)
                status = COULD_NOT
            case StatusMessage(text):
                echo_blocks([Text(text)], err=True)
            case blocks if not annotation.as_json:
                echo_blocks(blocks)
    return status


def _page_sources(site: Site) -> dict[Path, Path | None]:
    return {site.front_page: None} | {page: document for document, page in site.targets.items()}


def _write_site(site: Site, chapters: Sequence[Chapter], toolkit: str) -> None:
    output = Output(site.output)
    output.require_not_among(path for chapter in chapters for path in chapter.iter_source_files())
    sources = _page_sources(site)
    for path, page in site.iter_pages(chapters, toolkit):
        output.write(path, page, sources.get(path))
