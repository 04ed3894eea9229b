import os
import shutil

import pytest

pytest_plugins = ["recorded", "built_files"]


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Empty at the start of a run and shared by its workers, so each file is really compiled, and once."""
    base = tmp_path_factory.getbasetemp()
    os.environ["CUINSPECT_CACHE_DIR"] = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")
    for name in ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"], ignore_default_args=["--hide-scrollbars"]
        )


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens HTML from a file. The test fails if the page logs an error or asks for anything else."""
    contexts, complaints = [], []

    def opened(html, fragment="", **options):
        path = tmp_path / f"page{len(contexts)}.html"
        path.write_text(html, encoding="utf-8")
        contexts.append(browser.new_context(**{"viewport": {"width": 1440, "height": 800}, **options}))
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or complaints.append(request.url))
        page.goto(path.as_uri() + fragment)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert complaints == []


@pytest.fixture
def axe_violations():
    from axe_playwright_python.sync_playwright import Axe

    def violations(page):
        found = Axe().run(page).response["violations"]
        return [(violation["id"], [node["html"][:160] for node in violation["nodes"][:3]]) for violation in found]

    return violations
