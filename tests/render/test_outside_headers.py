"""A report is passed on, so it holds little of a header that is outside the project."""

import pytest

import inspector

HEADER = """\
// SECRET_COMMENT
static const char *key = "SECRET_KEY";
__device__ inline float used(float x) {
    return x * 3.5f;  // SHOWN_BODY
}
__device__ inline float idle(float x) { return x; /* SECRET_BODY */ }
inline void wait_for_it() { cudaDeviceSynchronize(); /* SECRET_WAIT */ }
"""


@pytest.mark.parametrize("is_in_repository", [False, True])
def test_a_header_outside_the_project_gives_only_the_functions_with_instructions(tmp_path, is_in_repository):
    for folder in ("private", "work/src", ".git" if is_in_repository else "work/.git"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "private/secret.h").write_text(HEADER)
    (tmp_path / "work/src/link.h").symlink_to(tmp_path / "private/secret.h")
    source = tmp_path / "work/src/k.cu"
    for name in ("../../private/secret.h", "link.h"):
        source.write_text(f'#include "{name}"\n__global__ void k(float *p) {{ *p = used(*p); }}\n')
        page = inspector.to_html(inspector.inspect(source, flags=["-w"]))
        assert "SHOWN_BODY" in page
        assert ("SECRET" in page) == is_in_repository
