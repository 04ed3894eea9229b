"""An unchanged report comes from the cache, and any change to its inputs renders it again."""

from support import cuinspect

SOURCE = (
    '#include "size.h"\n__global__ void a(int *p) { *p = 1; }\n__global__ void b() {}\nvoid f() { a<<<1, N>>>(0); }\n'
)


def test_a_report_is_reused_until_a_header_or_an_option_changes(tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    (tmp_path / "size.h").write_text("const int N = 96;\n")

    def report(*options):
        """The page, and whether it was rendered, which takes Jinja."""
        result = cuinspect("report", "k.cu", "-o", "k.html", *options, cwd=tmp_path, env={"PYTHONVERBOSE": "1"})
        page = (tmp_path / "k.html").read_text()
        (tmp_path / "k.html").unlink()
        return page, "import 'jinja2'" in result.stderr or "import 'numpy'" in result.stderr, result.returncode

    page, is_rendered, _ = report()
    assert is_rendered
    assert report() == (page, False, 0)
    assert "only for the kernels that match" in report("-k", "a")[0]
    assert report("--strict")[1:] == (True, 1)  # `b` is never launched
    (tmp_path / "size.h").write_text("const int N = 160;\n")
    assert "160 threads" in report()[0]
