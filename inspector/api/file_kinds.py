"""Advice for files that users pass by mistake in place of a CUDA source."""

from pathlib import Path

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd")
PAGE_SUFFIXES = (".html", ".htm")

_KINDS = {
    (*MARKDOWN_SUFFIXES, ".rst"): "is a document, not a CUDA source. Use `cuinspect annotate` to check its code.",
    (".ipynb",): (
        "is a notebook. Use `cuinspect annotate` to check its code. "
        "Inside the notebook, run `%load_ext inspector` and start a CUDA cell with `%%cuinspect`."
    ),
    (".py", ".pyi", ".pyw", ".pyx"): (
        "is Python, not CUDA. Save its kernel as a .cu file for `cuinspect show`, "
        "or pass the kernel's text to `inspector.inspect_source`."
    ),
    PAGE_SUFFIXES: "is a web page. To write one, put -o before its name.",
}


def why_not_cuda(path: Path) -> str | None:
    """Returns an error message if the suffix rules the file out. Any other file is compiled as CUDA."""
    suffix = path.suffix.lower()
    return next((f"{path} {advice}" for suffixes, advice in _KINDS.items() if suffix in suffixes), None)
