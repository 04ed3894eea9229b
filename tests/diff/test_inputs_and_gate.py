"""--pair, --base, folders, --fail-on and --markdown. Most cases are PTX, which needs no compile."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner
from diff.ptx_pairs import HEAD, kernel
from support import ROOT

from inspector.cli import cli

GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
SPILLING = """__global__ void k(float *a, int n) {
    float r[48];
    for (int j = 0; j < 48; ++j) r[j] = a[j * 1024 + threadIdx.x];
#pragma unroll 1
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < 48; ++j) r[j] = r[j] * r[(j + 7) % 48] + 1;
    for (int j = 0; j < 48; ++j) a[j * 1024 + threadIdx.x] = r[j];
}
"""


def stores(value, name="k"):
    return kernel(f"st.global.u32 [%d1], {value};").replace(".entry k", f".entry {name}")


def module(**values):
    return HEAD + "".join(stores(value, name).removeprefix(HEAD) for name, value in values.items())


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def git(folder, *words):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    done = subprocess.run(["git", *author, *words], cwd=folder, env=os.environ | GIT, capture_output=True, check=True)
    return done.stdout.decode().strip()


def commit(folder, files):
    write(folder, files)
    for words in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "A change")):
        git(folder, *words)


@pytest.fixture
def diff(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(cli, ["diff", *words], catch_exceptions=False)


def kernels(result):
    return [(k["old"] and k["old"]["symbol"], k["name"], k["verdict"]) for k in json.loads(result.stdout)["kernels"]]


def test_a_pair_within_one_file_is_all_that_is_compared(diff, tmp_path):
    write(tmp_path, {"k.ptx": module(v1=1, v2=1, v3=3)})
    assert kernels(diff("k.ptx", "--pair", "v1=v2", "--json")) == [("v1", "v2", "identical")]
    both = diff("k.ptx", "--pair", "v1=v3", "--pair", "v2=v3", "--json")
    assert (both.exit_code, kernels(both)) == (1, [("v1", "v3", "changed"), ("v2", "v3", "changed")])


def test_a_pair_across_two_files_leaves_the_other_kernels_to_their_names(diff, tmp_path):
    write(tmp_path, {"a.ptx": module(before=1, kept=2, gone=3), "b.ptx": module(after=1, kept=2)})
    assert kernels(diff("a.ptx", "b.ptx", "--pair", "before=after", "--json")) == [
        ("before", "after", "identical"),
        ("kept", "kept", "identical"),
        ("gone", "gone", "removed"),
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("k.ptx", "--pair", "v1"), "the form OLD=NEW"),
        (("k.ptx", "--pair", "v1=v9"), "no kernel 'v9'. Its kernels: v1, v2"),
        (("k.ptx", "--pair", "v*=v2"), "matches 2 kernels. Name one: v1, v2"),
        (("k.ptx", "k.ptx", "--fail-on", "speed"), "'local_memory'"),
        (("k.ptx", "k.ptx", "--markdown", "--json"), "cannot be combined"),
        (("k.ptx", "."), "two files, or two folders"),
        ((".", ".", "-k", "v9"), "has a kernel 'v9'"),
        (("k.ptx", "--base", "HEAD"), "needs a git work tree"),
    ],
)
def test_invalid_options_name_the_cause(words, cause, diff, tmp_path):
    write(tmp_path, {"k.ptx": module(v1=1, v2=2)})
    result = diff(*words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_folders_pair_by_path_and_a_broken_file_is_a_row(diff, tmp_path):
    write(tmp_path / "a", {"kept.ptx": stores(1), "sub/k.ptx": stores(1), "gone.ptx": stores(1), "cut.ptx": stores(1)})
    write(tmp_path / "b", {"kept.ptx": stores(1), "sub/k.ptx": stores(2), "new.ptx": stores(1), "cut.ptx": HEAD + "{"})
    result = diff("a", "b", "--json")
    found = json.loads(result.stdout)
    assert result.exit_code == 2
    assert [(step["file"], bool(step["error"])) for step in found["steps"]] == [
        ("cut.ptx", True),
        *((name, False) for name in ("gone.ptx", "kept.ptx", "new.ptx", "sub/k.ptx")),
    ]
    assert [(k["step"], k["verdict"]) for k in found["kernels"]] == list(
        enumerate(["removed", "identical", "added", "changed"], start=1)
    )
    assert re.search(r"(?m)^sub/k.ptx +sm_90a +1 changed", diff("a", "b").stdout)
    (tmp_path / "b" / "cut.ptx").write_text(stores(1))
    assert diff("a", "b").exit_code == 1


def test_fail_on_sets_the_status_and_assembles_what_it_needs(diff, tmp_path):
    shared = kernel("st.shared.u32 [s], 1;", ".shared .b32 s[{}];")
    write(tmp_path, {f"{size}.ptx": shared.replace("{}", str(size)) for size in (8, 4096)})
    worse = diff("8.ptx", "4096.ptx", "--fail-on", "registers,shared")
    assert (worse.exit_code, worse.stderr) == (1, "--fail-on shared: k.\n")
    assert diff("4096.ptx", "8.ptx", "--fail-on", "shared").exit_code == 0
    assert diff("4096.ptx", "8.ptx", "--fail-on", "changed").exit_code == 1
    unknown = diff("8.ptx", "4096.ptx", "--fail-on", "occupancy")
    assert (unknown.exit_code, "k (32 → 13 blocks per SM at 64 threads" in unknown.stderr) == (1, True)
    assert diff("4096.ptx", "8.ptx", "--fail-on", "occupancy").exit_code == 0
    known = diff("8.ptx", "4096.ptx", "--fail-on", "occupancy", "--block", "32", "--json")
    (found,) = json.loads(known.stdout)["kernels"]
    # 228 KB hold 13 blocks of 16 KB and the 1 KB that the driver adds to each.
    assert (known.exit_code, found["old"]["blocks_per_sm"], found["new"]["blocks_per_sm"]) == (1, 32, 13)
    assert (found["new"]["block"], "occupancy" in found["consequences"]) == ([32, 1, 1], True)


def test_a_check_that_could_not_be_made_fails_and_the_summary_says_why(diff, tmp_path):
    write(tmp_path, {f"{n}.ptx": kernel(f"vadd.u32.u32.u32 %r9, %r1, {n};") for n in (1, 2)})
    result = diff("1.ptx", "2.ptx", "--fail-on", "differs", "--markdown")
    assert result.exit_code == 1
    for stream in (result.stdout, result.stderr):
        assert "could not check k: the simulator does not support `vadd" in stream


def test_a_markdown_summary_has_the_notes(diff, tmp_path):
    write(tmp_path, {"k.ptx": stores(1)})
    assert "Note: k.ptx is already built" in diff("k.ptx", "k.ptx", "-DN=1", "--markdown").stdout


def spilling(name, registers=None):
    """PTX that keeps 40 values alive around a loop."""
    each = range(40)
    body = ".reg .b32 %v<40>;" + "".join(f"ld.global.u32 %v{n}, [%d1+{4096 * n}];\n" for n in each)
    body += "L:" + "".join(f"mad.lo.u32 %v{n}, %v{n}, %v{(n + 7) % 40}, 1;\n" for n in each)
    body += "sub.s32 %r1, %r1, 1; setp.gt.s32 %p2, %r1, 0; @%p2 bra L;"
    body += "".join(f"st.global.u32 [%d1+{4096 * n}], %v{n};\n" for n in each)
    text = kernel(body, directives=f".maxnreg {registers}" if registers else "")
    return text.removeprefix(HEAD).replace(".entry k", f".entry {name}")


def test_the_gate_follows_a_renamed_kernel_and_fails_an_added_one_that_spills(diff, tmp_path):
    versions = {
        "none": "",
        "fits": spilling("first"),
        "spills": spilling("first", 24),
        "renamed": spilling("second", 24),
    }
    write(tmp_path, {f"{name}.ptx": module(one=1, two=2) + text for name, text in versions.items()})
    statuses = [diff(f"{old}.ptx", "renamed.ptx", "--fail-on", "spills").exit_code for old in versions]
    assert statuses == [1, 1, 0, 0]
    found = json.loads(diff("spills.ptx", "renamed.ptx", "--json").stdout)["kernels"]
    changed = [(k["verdict"], k["renamed_from"]) for k in found if k["verdict"] != "identical"]
    assert changed == [("added", "first"), ("removed", None)]


def test_the_gate_follows_a_renamed_file(diff, tmp_path):
    commit(tmp_path, {"fits/a.ptx": HEAD + spilling("k"), "spills/a.ptx": HEAD + spilling("k", 24)})
    for folder, status in (("fits", 1), ("spills", 0)):
        (tmp_path / folder / "a.ptx").unlink()
        write(tmp_path / folder, {"b.ptx": HEAD + spilling("k", 24)})
        assert diff(folder, "--base", "HEAD", "--fail-on", "spills").exit_code == status


def test_base_compares_a_tracked_file_that_matches_gitignore(diff, tmp_path):
    commit(tmp_path, {"k.ptx": stores(1), ".gitignore": "new*"})
    write(tmp_path, {"new.ptx": stores(2), "new_output.ptx": stores(3)})
    git(tmp_path, "add", "-f", "new.ptx")
    assert [step["file"] for step in json.loads(diff(".", "--base", "HEAD", "--json").stdout)["steps"]] == [
        "k.ptx",
        "new.ptx",
    ]


def test_base_resolves_a_revision_as_git_does(diff, tmp_path):
    commit(tmp_path, {"k.ptx": stores(1)})
    git(tmp_path, "commit", "--amend", "-qm", "Start here")
    git(tmp_path, "branch", "-M", "main")
    commit(tmp_path, {"k.ptx": stores(2)})
    git(tmp_path, "checkout", "-qb", "topic", "HEAD~1")
    commit(tmp_path, {"other.txt": ""})
    bases = ("main", "main...HEAD", "main...", ":/Start here")
    assert [diff("k.ptx", "--base", base).exit_code for base in bases] == [1, 0, 0, 0]


HEADERS = ("cpath", "cplus", "appended", "prepended", "passed", "quoted", "forced", "above", "sibling")


def write_headers(folder, value):
    """Each is found in another way, and defines a kernel."""
    for name in HEADERS:
        text = f"#include <cassert>\n__global__ void {name}(int *p) {{ assert(p); *p = {value}; }}\n"
        write(folder, {f"{name}/{name}.h": text})


def test_base_takes_a_header_from_the_revision_however_it_is_found(diff, tmp_path, monkeypatch):
    root = tmp_path / "repository"
    names = ("cpath", "cplus", "appended", "prepended", "passed", "quoted", "repository/above/above", "generated")
    write_headers(root, 1)
    commit(root, {"src/k.cu": "".join(f'#include "{name}.h"\n' for name in names)})
    write(root, {"sibling/generated.h": '#include "sibling.h"\n'})
    monkeypatch.setenv("CPATH", "repository/cpath")
    monkeypatch.setenv("CPLUS_INCLUDE_PATH", str(root / "cplus"))
    monkeypatch.setenv("NVCC_APPEND_FLAGS", f"-I{root}/appended")
    monkeypatch.setenv("NVCC_PREPEND_FLAGS", "-Irepository/prepended")
    host = f"-I{root}/passed,-iquote,repository/quoted,-include,repository/forced/forced.h"
    words = ("repository/src/k.cu", "--base", "HEAD", "--json", "-I.", "-Irepository/sibling", "--", "-Xcompiler", host)
    assert [verdict for *_, verdict in kernels(diff(*words))] == ["identical"] * len(HEADERS)
    write_headers(root, 2)
    assert [verdict for *_, verdict in kernels(diff(*words))] == ["changed"] * len(HEADERS)


def test_a_search_path_inside_one_tree_means_the_same_place_in_the_other(diff, tmp_path):
    source = (
        '#include "a.h"\n#include "b.h"\n__global__ void a(int *p) { *p = A; }\n__global__ void b(int *p) { *p = B; }'
    )
    for value, tree in enumerate(("old", "new")):
        write(tmp_path / tree, {"src/k.cu": source, "a/a.h": f"#define A {value}", "b/b.h": f"#define B {value}"})
    found = kernels(diff("old/src", "new/src", "-Inew/a", "-Iold/b", "--json"))
    assert [verdict for *_, verdict in found] == ["changed", "changed"]


def test_base_names_a_missing_revision_or_file(diff, tmp_path):
    commit(tmp_path, {"k.ptx": stores(1)})
    write(tmp_path, {"new.ptx": stores(1)})
    for words, cause in (
        (("k.ptx", "--base", "nowhere"), "no such revision"),
        (("k.ptx", "--base=--all"), "no such revision"),
        (("new.ptx", "--base", "HEAD"), "new.ptx is not in revision HEAD"),
    ):
        result = diff(*words)
        assert (result.exit_code, cause in result.stderr) == (2, True)
    assert kernels(diff("k.ptx", "new.ptx", "--base", "HEAD", "--json")) == [("k", "k", "identical")]


def configure_programs(repository, trace):
    """Every one of them leaves a line in `trace`."""
    program = trace.with_name("program")
    program.write_text(f'#!/bin/sh\necho "$0 $*" >> "{trace}"\nexit 1\n')
    program.chmod(0o755)
    for hook in ("post-checkout", "post-index-change", "reference-transaction", "pre-auto-gc"):
        (repository / ".git" / "hooks").mkdir(exist_ok=True)
        shutil.copy(program, repository / ".git" / "hooks" / hook)
    (repository / ".git" / "info").mkdir(exist_ok=True)
    (repository / ".git" / "info" / "attributes").write_text("* filter=f diff=f\n")
    settings = "core.fsmonitor core.pager core.sshCommand core.alternateRefsCommand diff.external diff.f.textconv"
    for key in (*settings.split(), "filter.f.smudge", "filter.f.clean", "remote.origin.uploadpack", "gpg.program"):
        git(repository, "config", key, str(program))


def test_base_runs_no_program_of_the_repository_and_touches_nothing(diff, tmp_path):
    repository, trace = tmp_path / "repository", tmp_path / "trace"
    commit(repository, {"k.ptx": stores(1), "gone.ptx": stores(1)})
    write(repository, {"k.ptx": stores(2), ".gitignore": "build", "build/made.ptx": stores(3)})
    (repository / "gone.ptx").unlink()
    configure_programs(repository, trace)

    def state():
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in repository.rglob("*")}

    before = state()
    assert [verdict for *_, verdict in kernels(diff("repository", "--base", "HEAD", "--json"))] == [
        "removed",
        "changed",
    ]
    assert diff("repository/k.ptx", "--base", ":k.ptx").exit_code == 2  # which names something in the index
    assert (trace.exists(), state()) == (False, before)
    git(repository, "status")
    assert trace.exists()  # so they were armed


def test_base_fetches_nothing_into_a_partial_clone(diff, tmp_path):
    commit(tmp_path / "origin", {"k.ptx": stores(1)})
    commit(tmp_path / "origin", {"k.ptx": stores(2)})
    git(tmp_path / "origin", "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", (tmp_path / "origin").as_uri(), "clone")
    configure_programs(tmp_path / "clone", tmp_path / "trace")
    result = diff("clone/k.ptx", "--base", "HEAD~1")
    assert (result.exit_code, "this clone lacks k.ptx" in result.stderr) == (2, True)
    assert not (tmp_path / "trace").exists()


def test_base_takes_the_headers_of_the_revision_and_the_untracked_ones_of_the_work_tree(diff, tmp_path):
    def checked(name, value):
        return f"#include <cassert>\n__device__ inline int {name}(int x) {{ assert(x); return x * {value}; }}\n"

    repository = tmp_path / "repository"
    names = ("near", "searched", "linked", "nested", "generated", "outside")
    includes = ("my near.h", "searched.cuh", "link/linked.h", "nested.h", "generated.h", "outside.h")
    source = "".join(f'#include "{name}"\n' for name in includes)
    source += "".join(f"__global__ void uses_{name}(int *p) {{ *p = {name}(*p); }}\n" for name in names)
    tracked = {"src/my near.h": "near", "include/searched.cuh": "searched", "real/linked.h": "linked"}
    write(tmp_path, {"outside/outside.h": checked("outside", 3)})
    commit(repository / "module", {"nested.h": checked("nested", 3)})
    write(repository, {path: checked(name, 3) for path, name in tracked.items()})
    (repository / "src" / "link").symlink_to("../real")
    commit(repository, {"src/k.cu": source, ".gitignore": "generated.h"})
    commit(repository / "module", {"nested.h": checked("nested", 5)})
    write(repository, {path: checked(name, 5) for path, name in tracked.items()})
    write(repository, {"src/generated.h": checked("generated", 3)})
    result = diff(
        "repository/src/k.cu", "--base", "HEAD", "-Irepository/include", "-Irepository/module", "-Ioutside", "--json"
    )
    found = json.loads(result.stdout)
    assert [kernel["verdict"] for kernel in found["kernels"]] == ["changed"] * 4 + ["identical"] * 2
    assert [side["label"] for side in (found["steps"][0]["old"], found["steps"][0]["new"])] == [
        "repository/src/k.cu at HEAD",
        "repository/src/k.cu",
    ]
    assert "lacks src/generated.h" in result.stderr
    assert "The operand `3` of `mul.lo.s32` became `5`" in found["kernels"][0]["summary"]


def test_the_manuals_recipe_fails_a_pull_request_that_starts_to_spill(tmp_path):
    manual = (ROOT / "docs" / "comparing.md").read_text()
    recipe = re.search(r"(?s)## Guard a repository.*?```yaml\n(.*?)```", manual)[1]
    script = re.search(r"(?ms)run: \|\n(.*)", recipe)[1]
    repository, summary = tmp_path / "repository", tmp_path / "summary.md"
    commit(repository, {"src/k.cu": SPILLING})
    git(repository, "update-ref", "refs/remotes/origin/main", "HEAD")
    commit(repository, {"src/k.cu": SPILLING.replace("void k", "void __maxnreg__(32) k")})
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"  # noqa: PTH120
    environment = os.environ | {"PATH": path, "GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": str(summary)}
    done = subprocess.run(
        ["bash", "-e", "-c", script], cwd=repository, env=environment, capture_output=True, check=False
    )
    assert (done.returncode, b"--fail-on spills: k." in done.stderr) == (1, True)
    assert re.match(r"\*\*src/k.cu at origin/main → src/k.cu\*\*\n\n.*`k` spills", summary.read_text())
    assert "Worse: `k`: it now spills" in summary.read_text()
    assert "| `k` | changed" in summary.read_text()
