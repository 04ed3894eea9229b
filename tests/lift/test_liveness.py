import re
from pathlib import Path

import pytest
from support import tool, view

import inspector
from inspector.render.views.device.code import ListingBuilder

SOURCE = Path(__file__).with_name("liveness.cu")


def by_nvdisasm(arch, folder):
    tool("nvcc", "-cubin", f"-arch=sm_{arch}", SOURCE, "-o", folder / "k.cubin")
    _, *sections = re.split(
        r"\.section\s+\.text\.(\w+)", tool("nvdisasm", "-c", "-plr", "-lrm", "count", folder / "k.cubin")
    )
    return {
        symbol: {int(address, 16): int(live) for address, live in re.findall(r"/\*(\w{4})\*/.*// \| +(\d+)", text)}
        for symbol, text in zip(sections[::2], sections[1::2], strict=True)
    }


@pytest.mark.full
@pytest.mark.parametrize("arch", ["75", "90a"])
def test_every_instruction_has_the_address_and_the_live_registers_that_nvdisasm_prints(arch, tmp_path):
    inspection = inspector.inspect(SOURCE, archs=[arch])
    expected = by_nvdisasm(arch, tmp_path)
    listings = {listing.title: listing for listing in ListingBuilder(inspection, inspection.targets[0]).sass()}
    assert "cannot decode BRX" in listings.pop("choose").remark
    for kernel in inspection.kernels:
        if listing := listings.get(kernel.name):
            found = {row.address: row.live for row in listing.rows if row.is_instruction}
            assert found == {address: expected[kernel.symbol][address] for address in found}, kernel.name
            assert listing.peak == max(expected[kernel.symbol].values())
    assert len(listings) >= 10


def test_the_terminal_marks_the_peak_and_names_its_line():
    source = "__global__ void k(float4 *p) {\n    float4 v = p[threadIdx.x];\n    p[0].x = v.x * v.y + v.z * v.w;\n}"
    text = view(inspector.inspect_source(source, archs=["80"]), "sass")
    rows = re.findall(r"(?m)^ +(\d+) +(\w{4}) +(\d+)(▲?) ", text)
    line, address, peak, _ = max(rows, key=lambda row: int(row[2]))
    assert [row[1] for row in rows[:3]] == ["0000", "0010", "0020"]
    assert [bool(mark) for *_, mark in rows] == [live == peak for _, _, live, _ in rows]
    assert f"peaks at {peak} live registers, first at 0x{address} (line {line})." in text
