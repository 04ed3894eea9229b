from concurrent.futures import ThreadPoolExecutor

import pytest

import inspector
from inspector.toolchain import cache, capture
from inspector.toolchain.compile import includes


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """Counts the real builds, with an empty cache."""
    monkeypatch.setenv("CUINSPECT_CACHE_DIR", str(tmp_path / "cache"))
    made, real = [], capture.Build
    monkeypatch.setattr(capture, "Build", lambda *arguments: made.append(1) or real(*arguments))
    return made


def test_whatever_could_change_the_result_causes_a_new_build(tmp_path, builds):
    (tmp_path / "far" / "lib").mkdir(parents=True)
    (tmp_path / "far" / "lib" / "size.h").write_text("#define SIZE 1\n")
    (tmp_path / "k.cu").write_text(
        '#ifdef __CUDA_ARCH__\n#include "lib/size.h"\n#if __has_include("extra.h")\n#define SIZE 4\n#endif\n#endif\n'
        "__global__ void k(int i) {\n#ifdef SIZE\n__shared__ volatile char s[SIZE]; s[i] = 1;\n#endif\n}\n"
    )

    def size():
        return inspector.inspect(tmp_path / "k.cu", flags=[f"-I{tmp_path}/far"]).kernels[0].shared_bytes, len(builds)

    assert size() == (1, 1)
    (tmp_path / "unrelated.html").touch()
    assert size() == (1, 1)
    (tmp_path / "far" / "lib" / "size.h").write_text("#define SIZE 2\n")  # read by the device pass alone
    assert size() == (2, 2)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "size.h").write_text("#define SIZE 3\n")  # now found first
    assert size() == (3, 3)
    (tmp_path / "extra.h").touch()
    assert size() == (4, 4)


def test_a_header_that_is_installed_later_is_noticed(tmp_path, builds, monkeypatch):
    monkeypatch.setattr(includes, "_INSTALLED_HEADERS", [str(tmp_path / "include")])
    source = "#if __has_include(<package/new.h>)\n#endif\n"
    for _ in range(2):
        inspector.inspect_source(source)
    assert len(builds) == 1
    (tmp_path / "include" / "package").mkdir(parents=True)
    (tmp_path / "include" / "package" / "new.h").touch()
    inspector.inspect_source(source)
    assert len(builds) == 2


def test_a_header_saved_during_the_build_is_not_taken_for_built(tmp_path, builds, monkeypatch):
    (tmp_path / "name.h").write_text("#define NAME before\n")
    (tmp_path / "k.cu").write_text('#include "name.h"\n__global__ void NAME() {}\n')
    real = capture.Includes
    monkeypatch.setattr(
        capture, "Includes", lambda *a: (tmp_path / "name.h").write_text("#define NAME after") and real(*a)
    )
    assert [inspector.inspect(tmp_path / "k.cu").kernels[0].name for _ in range(2)] == ["before", "after"]


def test_concurrent_runs_agree_and_a_damaged_entry_is_rebuilt(builds):
    def name(_=None):
        return inspector.inspect_source("__global__ void wanted() {}").kernels[0].name

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(name, range(2))) == ["wanted"] * 2
    (entry,) = cache.directory().iterdir()
    builds.clear()
    assert (name(), len(builds)) == ("wanted", 0)
    entry.write_bytes(entry.read_bytes().replace(b"wanted", b"broken"))
    assert (name(), len(builds)) == ("wanted", 1)


def test_the_oldest_entries_go_when_the_cache_is_full(builds, monkeypatch):
    monkeypatch.setattr(cache, "LARGEST_CACHE", 1_000_000)
    cache.directory().mkdir(parents=True)
    (cache.directory() / "draft-of-a-killed-run").write_bytes(bytes(999_000))
    inspector.inspect_source("")
    assert [len(path.name) for path in cache.directory().iterdir()] == [64]


def test_the_key_covers_flags_and_environment(tmp_path, monkeypatch):
    from inspector.model.capture import Request
    from inspector.toolchain.compile.flags import prepare_flags
    from inspector.toolchain.toolkit import find_toolkit

    source = tmp_path / "k.cu"
    source.touch()

    def key(*flags):
        return cache.key_of(source, prepare_flags(Request(source, flags=flags)), find_toolkit())

    keys = [key(), key("-DA=1"), key("-DA=2")]
    for name, value in {"NVCC_PREPEND_FLAGS": "-G", "CPATH": "x", "NVCC_CCBIN": "g++", "PATH": "/nowhere"}.items():
        monkeypatch.setenv(name, value)
        keys.append(key())
    assert len(set(keys)) == 7
