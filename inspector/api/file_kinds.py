"""Files that are often named where they do not belong, and what to do with each instead."""

from pathlib import Path

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd")
PAGE_SUFFIXES = (".html", ".htm")

_KINDS = {
    (*MARKDOWN_SUFFIXES, ".rst"): "is a document, not a CUDA source. For its listings, use `cuinspect annotate`.",
    (".ipynb",): (
        "is a notebook. For its listings, use `cuinspect annotate`. "
        "Or in it, run `%load_ext inspector`, and begin a cell of CUDA with `%%cuinspect`."
    ),
    (".py", ".pyi", ".pyw", ".pyx"): (
        "is Python, not CUDA. Save its kernel as a .cu file for `cuinspect show`, "
        "or give the kernel's text to `inspector.inspect_source`."
    ),
    PAGE_SUFFIXES: "is a web page. To write one, put -o before its name.",
}


def why_not_cuda(path: Path) -> str | None:
    """By its suffix. Any other may be a source, since nvcc is told that it is one."""
    suffix = path.suffix.lower()
    return next((f"{path} {advice}" for suffixes, advice in _KINDS.items() if suffix in suffixes), None)
