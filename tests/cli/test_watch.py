"""report --watch --open, with a real browser on the server that the command starts."""

import http.client
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from support import COMMAND

from inspector.cli.preview import Preview
from inspector.render.html.index import index_page

SOURCE = "#include <sub/value.h>\n__global__ void j() {}\n__global__ void k(int *p) {\n    *p = VALUE;\n}\n"
PATIENCE = 120_000


@pytest.mark.full
def test_the_open_page_follows_a_deleted_and_a_new_header_and_keeps_its_selection(tmp_path, browser, monkeypatch):
    header = tmp_path / "include" / "sub" / "value.h"
    header.parent.mkdir(parents=True)
    header.write_text("#define VALUE 0x111\n")
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "k.cu").write_text(SOURCE)
    monkeypatch.setenv("BROWSER", "echo %s")
    argv = [*COMMAND, "report", "src/k.cu", "-I", "include", "-o", "k.html", "--watch", "--open"]
    with subprocess.Popen(argv, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        page = browser.new_page()
        try:
            address = next(line.strip() for line in process.stdout if line.startswith("http://127.0.0.1:"))
            page.goto(address)
            page.click("#L4")
            lit = page.locator("[data-language=SASS] .lit", has_text="0x")
            expect(lit.filter(has_text="0x111")).to_be_in_viewport()
            header.unlink()
            expect(page.locator("#headline")).to_contain_text("does not compile", timeout=PATIENCE)
            header.write_text("#define VALUE 0x222\n")
            expect(lit.filter(has_text="0x222")).to_be_in_viewport(timeout=PATIENCE)
        finally:
            page.close()
            process.terminate()
    assert "fetch(" not in (tmp_path / "k.html").read_text()


def test_the_server_gives_the_report_alone_and_only_under_its_own_name(tmp_path):
    (tmp_path / "my page.html").write_text(index_page("Title", "", []))
    (tmp_path / "other.html").write_text("not of the report")
    with Preview([tmp_path / "my page.html"]) as preview:
        path = urlsplit(preview.address_of(tmp_path / "my page.html")).path
        folder = path.rpartition("/")[0]

        def status(path, **headers):
            connection = http.client.HTTPConnection(*preview.server_address, timeout=30)
            connection.request("GET", path, headers=headers)
            with connection.getresponse() as response:
                return response.status

        assert preview.server_address[0] == "127.0.0.1"
        assert status(path) == 200
        assert status(path, Host="example.invalid") == 403
        assert {status(each) for each in (f"{folder}/other.html", f"{folder}/", "/my%20page.html")} == {404}
        preview.shutdown()
