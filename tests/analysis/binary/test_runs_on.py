"""Which GPUs a file runs on. Expected answers are a real driver's, or NVIDIA's documented rules."""

import ctypes
import json
import struct

import pytest
from msgspec.structs import replace
from support import CASES, SAMPLES, cuinspect, tool

from inspector.analysis.binary.loading import judge, load
from inspector.api.gpus import choose_gpus
from inspector.errors import InputError, InspectorError
from inspector.model.architecture import Arch
from inspector.model.loading import Version
from inspector.model.program import Image
from inspector.reference import load_table
from inspector.reference.gpus import parse_arch, parse_archs
from inspector.reference.releases import parse_driver

LOADS = json.loads((CASES / "gpu" / "loads.json").read_text())["loads"]
H200, ITS_DRIVER = Arch(90), Version(13, 0)
VERDICTS = {
    "CUDA_SUCCESS": {"native", "jit"},
    "CUDA_ERROR_UNSUPPORTED_PTX_VERSION": {"driver_too_old"},
    "CUDA_ERROR_NO_BINARY_FOR_GPU": {"no_image"},
}


def as_from_cuda_13_0(fatbin):
    """Its PTX has version 9.0, which the entry's header holds as minor and major."""
    data, offset = bytearray(fatbin), 16
    while offset < len(data):
        kind, header_size, size = struct.unpack_from("<H2xIQ", data, offset)
        if kind == 1:
            struct.pack_into("<HH", data, offset + 24, 0, 9)
        offset += header_size + size
    return data


def images(*names):
    """`sm_80` is a cubin, and `compute_80:8.0` is PTX of that version."""
    kinds = {"sm": "cubin", "compute": "ptx", "lto": "ltoir"}
    return [Image(kinds[n.split("_")[0]], Arch.named(n), n.partition(":")[2] or "8.0", 0, 0) for n in names]


@pytest.mark.parametrize("case", LOADS, ids=lambda case: f"{case['toolkit']} {case['flags']}")
def test_the_answers_of_a_real_driver(read, tmp_path, case):
    path = tmp_path / "one.fatbin"
    tool("nvcc", "-fatbin", *case["flags"].split(), CASES / "gpu" / "one.cu", "-o", path)
    if case["toolkit"] == "13.0":
        path.write_bytes(as_from_cuda_13_0(path.read_bytes()))
    (outcome,) = judge(read(path), [H200], ITS_DRIVER)
    assert outcome.load.verdict in VERDICTS[case["result"]]
    if "built_from_compute" in case:
        assert outcome.load.image.arch.number == case["built_from_compute"]


@pytest.mark.parametrize(
    ("image", "gpus"),
    [
        ("sm_80", [80, 86, 89]),
        ("sm_86", [86, 89]),
        ("sm_90a", [90]),
        ("compute_90a", [90]),
        ("compute_89", [89, 90, 100, 103, 107, 110, 120, 121, 130]),
        ("sm_100", [100, 103, 107]),
        ("sm_100a", [100]),
        ("compute_100f", [100, 103, 107]),
        ("sm_103f", [103, 107]),
        ("compute_120f", [120, 121]),
        ("sm_101", [110]),
        ("sm_101a", [110]),
        ("compute_101f", [110]),
        ("compute_101", [103, 107, 110, 120, 121, 130]),
        ("lto_80", []),
    ],
)
def test_which_gpus_an_image_serves(image, gpus):
    every = [75, 80, 86, 89, 90, 100, 103, 107, 110, 120, 121, 130]
    assert [gpu for gpu in every if not load(images(image), Arch(gpu), None).fails] == gpus


@pytest.mark.parametrize(
    ("held", "gpu", "driver", "verdict", "chosen"),
    [
        (["compute_86", "sm_80"], 89, None, "native", "sm_80"),
        (["sm_90", "sm_90a"], 90, None, "native", "sm_90a"),
        # These two were tried on an H200 with a CUDA 13.0 driver.
        (["compute_80:9.0", "compute_90:9.4"], 90, "13.0", "driver_too_old", "sm_90"),
        (["compute_75:9.4", "compute_80:9.0"], 90, "13.0", "jit", "sm_80"),
        (["compute_80:8.5"], 90, "12.5", "jit", "sm_80"),
        (["compute_80:8.5"], 90, "12.4", "driver_too_old", "sm_80"),
        (["compute_80:8.0"], 120, "12.4", "driver_too_old", "sm_80"),
        (["compute_80:9.9"], 90, None, "jit", "sm_80"),
        (["compute_80:9.9"], 90, "13.4", "driver_too_old", "sm_80"),
        (["compute_80:9.9"], 90, "13.7", None, "sm_80"),
        (["compute_80:9.4"], 150, "15.0", "jit", "sm_80"),
    ],
)
def test_which_image_a_driver_takes(held, gpu, driver, verdict, chosen):
    result = load(images(*held), Arch(gpu), driver and parse_driver(driver))
    assert (result.verdict, str(result.image.arch)) == (verdict, chosen)


@pytest.mark.parametrize(
    ("held", "gpu", "driver", "verdict", "oldest_driver"),
    [
        (["sm_50"], "Jetson Nano", None, "no_image", None),
        (["sm_70"], "Xavier NX", None, "no_image", None),
        (["sm_72"], "T4", None, "no_image", None),
        (["sm_100"], "sm_101", None, "no_image", None),
        (["sm_80"], "Orin", "12.6", "no_image", None),
        (["sm_80", "compute_80:8.0"], "Orin", "12.6", "jit", "12.0"),
        (["sm_80"], "Orin", None, "no_image", None),
        (["sm_80"], "Orin", "13.2", "native", "13.2"),
        (["sm_87"], "Orin", "12.6", "native", "11.4"),
        (["sm_87"], "L4", "13.1", "no_image", None),
        (["sm_86", "sm_87"], "L4", None, "native", "11.8"),
    ],
)
def test_a_jetson_shares_cubins_only_where_nvlink_of_that_release_does(held, gpu, driver, verdict, oldest_driver):
    result = load(images(*held), parse_arch(gpu), driver and parse_driver(driver))
    assert (result.verdict, result.need and str(result.need.works_from)) == (verdict, oldest_driver)


def test_zstd_needs_a_12_4_driver(read, tmp_path):
    flags = ["-fatbin", "-arch=sm_80", "--compress-mode=size"]
    tool("nvcc", *flags, CASES / "gpu" / "one.cu", "-o", tmp_path / "one.fatbin")
    inspection = read(tmp_path / "one.fatbin")
    as_from_12_8 = tuple(replace(image, release=(12, 8)) for image in inspection.images if image.kind == "cubin")
    old, new = (judge(replace(inspection, images=as_from_12_8), [Arch(80)], Version(12, minor))[0] for minor in (2, 4))
    assert (old.load.verdict, old.build_with) == ("driver_too_old", "without --compress-mode")
    assert new.load.verdict == "native"


def test_the_remedy_names_a_toolkit_that_builds_for_the_gpu(built, read):
    inspection = read(built("a.cubin"))
    inspection = replace(inspection, images=(replace(inspection.images[0], release=(12, 4)),))
    outcomes = judge(inspection, [parse_arch(name) for name in ("K80", "V100", "B200")])
    assert [outcome.build_with for outcome in outcomes] == ["with CUDA 11", "with CUDA 12", "with CUDA 12.8 or later"]


def test_a_cubin_needs_a_driver_of_its_major_version(built, read):
    inspection = read(built("a.cubin"))
    verdicts = [judge(inspection, [H200], parse_driver(driver))[0] for driver in ("13.0", "12.9")]
    assert [(o.load.verdict, o.build_with) for o in verdicts] == [("native", None), ("driver_too_old", "with CUDA 12")]


def test_a_13_0_driver_cannot_read_a_concat_group(built, read):
    (outcome,) = judge(read(built("concat.fatbin")), [Arch(80)], ITS_DRIVER)
    assert (outcome.load.verdict, outcome.build_with) == ("driver_too_old", "without --concat")


def test_the_empty_fatbin_of_the_link_step_fails_no_gpu(built, read):
    inspection = read(built("program"))
    assert any(not image.kernels for image in inspection.images)
    assert judge(inspection, [Arch(120)])[0].load.verdict == "jit"


def test_rdc_objects_are_compiled_again_where_the_linked_cubin_does_not_fit(built, read):
    """On an H200, a kernel of the object that had PTX was launched, though another object had none."""
    native, newer = judge(read(built("linked")), [Arch(86), H200])
    assert native.load.verdict == "native"
    assert (newer.others.verdict, [kernel.name for kernel in newer.missing]) == ("jit", ["second"])


def test_a_kernel_that_one_image_lacks_is_named(read, tmp_path):
    source = "__global__ void all() {}\n#if __CUDA_ARCH__ >= 900\n__global__ void newer() {}\n#endif\n"
    (tmp_path / "k.cu").write_text(source)
    flags = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90"
    tool("nvcc", "-fatbin", *flags.split(), "k.cu", cwd=tmp_path)
    outcomes = judge(read(tmp_path / "k.fatbin"), [Arch(80), H200])
    assert [[kernel.name for kernel in outcome.left_out] for outcome in outcomes] == [["newer"], []]


def test_missing_kernels_are_named_with_the_flag_that_mends_them(built, read, tmp_path):
    result = cuinspect("runs-on", built("partial"), "--gpu", "NVIDIA H100", "--json")
    (gpu,) = json.loads(result.stdout)["gpus"]
    assert (result.returncode, gpu["arch"], gpu["verdict"], gpu["image"]) == (1, "sm_90", "no_image", None)
    assert [kernel["name"] for kernel in gpu["missing_kernels"]] == ["second"]
    tool("nvcc", "-fatbin", *gpu["gencode"].split(), built("b.cu"), "-o", tmp_path / "mended.fatbin")
    assert judge(read(tmp_path / "mended.fatbin"), [H200], ITS_DRIVER)[0].load.verdict == "native"
    assert cuinspect("runs-on", built("partial"), "--gpu", "H100", "-k", "plain").returncode == 0


def test_the_table_quotes_the_errors_that_one_would_get(built):
    result = cuinspect("runs-on", built("a.o"), "--driver", "13.0")
    assert result.returncode == 0
    assert "no kernel image is available" in result.stdout
    assert "the provided PTX was compiled with an unsupported toolchain" in result.stdout


def test_a_source_is_judged_as_it_would_be_built():
    result = cuinspect("runs-on", SAMPLES / "01_hello.cu", "--gpu", "RTX 4090", "--json")
    (gpu,) = json.loads(result.stdout)["gpus"]
    assert (result.returncode, gpu["verdict"], gpu["image"]) == (0, "jit", {"kind": "ptx", "arch": "sm_75"})


def test_a_file_with_no_device_code_cannot_be_judged(built):
    result = cuinspect("runs-on", built("host.o"))
    assert (result.returncode, "contains no device code" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "release"),
    [("12.4", "12.4"), ("12", "12.0"), ("CUDA 13.0.1", "13.0"), ("580.178.04", "13.0"), ("r535", "12.2")],
)
def test_a_driver_as_people_type_it(text, release):
    assert str(parse_driver(text)) == release


@pytest.mark.parametrize("text", ["", "latest", "12040", "999.1"])
def test_a_driver_that_is_not_known_is_refused(text):
    with pytest.raises(InputError, match="nvidia-smi"):
        parse_driver(text)


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("NVIDIA GeForce RTX 4090", 89),
        ("NVIDIA GeForce RTX 3060 Laptop GPU", 86),
        ("NVIDIA A100-SXM4-80GB", 80),
        ("NVIDIA H100 80GB HBM3", 90),
        ("NVIDIA H100 PCIe", 90),
        ("Tesla V100-PCIE-16GB", 70),
        ("NVIDIA RTX 6000 Ada Generation", 89),
        ("rtx 4070 ti super", 89),
        ("NVIDIA A10G", 86),
        ("NVIDIA GeForce RTX 2050", 86),
        ("NVIDIA GeForce GTX 1650 with Max-Q Design", 75),
        ("Quadro RTX 4000", 75),
        ("NVIDIA RTX 4000 SFF Ada Generation", 89),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", 120),
        ("NVIDIA GH200 144G HBM3e", 90),
        ("NVIDIA Thor", 110),
        ("A6000", 86),
        ("3090", 86),
        ("Tesla V100S-PCIE-32GB", 70),
        ("NVIDIA T4G", 75),
        ("NVIDIA H20-3e", 90),
        ("NVIDIA B300 SXM6 AC", 103),
        ("Orin (nvgpu)", 87),
        ("NVIDIA GeForce RTX 5090 D", 120),
        ("NVIDIA GeForce RTX 5090 D v2", 120),
        ("NVIDIA GeForce GT 1030", 61),
        ("GeForce MX150", 61),
        ("NVIDIA GeForce MX450", 75),
        ("NVIDIA T500", 75),
        ("NVIDIA T1200 Laptop GPU", 75),
        ("Quadro T2000 with Max-Q Design", 75),
        ("Quadro RTX 3000", 75),
        ("NVIDIA TITAN X (Pascal)", 61),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", 80),
        ("8.6+PTX", 86),
    ],
)
def test_a_gpu_as_nvidia_smi_names_it(name, number):
    assert parse_arch(name) == Arch(number)


@pytest.mark.parametrize("text", ["7.5;8.6+PTX;9.0a", "7.5 8.6+PTX 9.0a"])
def test_architectures_as_pytorch_lists_them(text):
    assert parse_archs([text]) == (Arch(75), Arch(86), Arch(90, "a"))


def test_no_product_is_taken_for_another():
    listed = {name: int(number) for number, names in load_table("gpus")["products"].items() for name in names}
    assert {name: parse_arch(name).number for name in listed} == listed


@pytest.mark.parametrize("name", ["RTX 4000", "Quadro 4000", "RTX 3050 A Laptop GPU"])
def test_a_name_that_only_resembles_a_known_one_is_refused(name):
    with pytest.raises(InputError, match="not an architecture"):
        parse_arch(name)


def test_a_driver_that_predates_the_gpu_is_not_mended_with_its_own_toolkit():
    result = cuinspect(
        "runs-on", SAMPLES / "01_hello.cu", "-a", "sm_90a", "--gpu", "sm_110", "--driver", "12.4", "--json"
    )
    (gpu,) = json.loads(result.stdout)["gpus"]
    assert (gpu["verdict"], gpu["gencode_needs"]) == ("no_image", "and a CUDA 13.0+ driver")


def remedies(tmp_path, body, arch, gpus):
    (tmp_path / "k.cu").write_text(f"__global__ void k(int *p) {{\n{body}\n}}\n")
    result = cuinspect("runs-on", tmp_path / "k.cu", "-a", arch, "--gpu", gpus, "--json")
    return [(gpu["gencode"], gpu["gencode_needs"]) for gpu in json.loads(result.stdout)["gpus"]]


def test_no_flag_is_advised_that_would_not_compile(tmp_path):
    body = 'asm volatile("wgmma.fence.sync.aligned;");'
    assert remedies(tmp_path, body, "90a", "70,89,100") == [(None, "the code needs sm_90a")] * 3


def test_a_flag_is_advised_as_far_back_as_the_source_compiles(tmp_path):
    body = '#if __CUDA_ARCH__ >= 900\nasm volatile("griddepcontrol.wait;");\n#endif\n*p = __reduce_add_sync(~0u, *p);'
    assert [flag for flag, _ in remedies(tmp_path, body, "90", "75,80")] == [
        None,
        "-gencode arch=compute_80,code=sm_80",
    ]


def test_a_familys_feature_is_advised_with_the_suffix_that_it_needs(tmp_path):
    body = 'asm volatile("tcgen05.fence::before_thread_sync;");'
    assert remedies(tmp_path, body, "100f", "110") == [("-gencode arch=compute_110a,code=sm_110a", None)]


def test_a_flag_that_cannot_be_tried_comes_with_its_condition(built):
    assert "code=sm_75, unless the code needs sm_80" in cuinspect("runs-on", built("b.o"), "--gpu", "75").stdout


def test_native_asks_nvidia_smi_for_the_gpus_and_the_driver(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InspectorError, match="No NVIDIA GPU was found on this machine: nvidia-smi, which"):
        choose_gpus(["native"], None)
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\necho No devices were found\nexit 6\n")
    program.chmod(0o755)
    with pytest.raises(InspectorError, match=r"No NVIDIA GPU was found .*No devices were found"):
        choose_gpus(["native"], None)
    program.write_text("#!/bin/sh\necho 'Tesla T4, 7.5, 550.54.15'\necho 'NVIDIA B200, 10.0, 550.54.15'\n")
    gpus, driver, (note,) = choose_gpus(["native"], None)
    assert (list(map(str, gpus)), str(driver), "Tesla T4 (sm_75)" in note.reason) == (["sm_75", "sm_100"], "12.4", True)
    assert choose_gpus(["Native,A100"], None).driver is None  # the other GPU is in another machine


@pytest.mark.parametrize(
    ("cuda", "with_capability", "name", "expected"),
    [
        ("12.6", "Orin (nvgpu), 8.7, 540.4.0", "", (Arch(87), "12.6")),
        (
            "11.4",
            'Field "compute_cap" is not a valid field to query.',
            "Tesla V100S-PCIE-32GB, 470.82.01",
            (Arch(70), "11.4"),
        ),
    ],
)
def test_native_takes_the_cuda_version_that_nvidia_smi_prints(
    tmp_path, monkeypatch, cuda, with_capability, name, expected
):
    (tmp_path / "nvidia-smi").write_text(
        f"#!/bin/sh\ncase $1 in\n*compute_cap*) echo '{with_capability}';;\n--query*) echo '{name}';;\n"
        f"*) echo '| NVIDIA-SMI 540.4.0   Driver Version: 540.4.0   CUDA Version: {cuda}  |';;\nesac\n"
    )
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    (gpu,), driver, _ = choose_gpus(["native"], None)
    assert (gpu, str(driver)) == expected


@pytest.mark.parametrize("name", ["libunlinked.so", "libmixed.so"])
def test_a_library_whose_device_link_was_skipped_does_not_load(built, name):
    with pytest.raises(OSError, match="undefined symbol"):
        ctypes.CDLL(built(name))
    result = cuinspect("runs-on", built(name), "--gpu", "A100", "--json")
    assert (result.returncode, json.loads(result.stdout)["gpus"][0]["verdict"]) == (1, "not_linked")
    assert "nvcc -dlink" in cuinspect("runs-on", built(name)).stdout


def test_a_kernel_that_is_empty_in_the_loaded_image_is_named(read, tmp_path):
    source = "__global__ void idle() {}\n__global__ void k(int *p) {\n#if __CUDA_ARCH__ == 800\n*p = 1;\n#endif\n}\n"
    (tmp_path / "k.cu").write_text(source)
    flags = [f"-gencode=arch=compute_{n},code=[sm_{n},compute_{n}]" for n in (75, 80, 90, 100)]
    tool("nvcc", "-fatbin", *flags, "k.cu", cwd=tmp_path)
    outcomes = judge(read(tmp_path / "k.fatbin"), parse_archs(["75,86,90,100,120"]))
    assert [[kernel.name for kernel in outcome.empty] for outcome in outcomes] == [["k"], [], ["k"], ["k"], ["k"]]
    assert "empty in the image that is loaded: k." in cuinspect("runs-on", tmp_path / "k.fatbin", "--gpu", "T4").stdout
