import pytest
from support import CASES, SAMPLES

import inspector


@pytest.fixture(scope="module")
def vector_add():
    return inspector.to_html(inspector.inspect(SAMPLES / "03_vector_add.cu", archs=["80"]))


@pytest.fixture(scope="module")
def troubled():
    return inspector.to_html(inspector.inspect(CASES / "findings.cu", archs=["80", "100"]))


def row(page, text):
    return page.locator(".listing:visible .row", has_text=text).first


def opcodes(page, selector):
    return page.locator(f".listing:visible .row{selector} b").all_text_contents()


def test_selecting_an_instruction_explains_it_and_links_to_its_page(open_page, vector_add):
    page = open_page(vector_add)
    row(page, "mad.lo.s32").locator("b").click()
    assert "Multiplies two signed 32-bit integers" in page.inner_text("#explained")
    assert page.get_attribute("#explained a", "href").endswith("#integer-arithmetic-instructions-mad")
    row(page, "%tid.x").locator("b").click()
    assert "The thread's index in its block" in page.inner_text("#explained")
    page.keyboard.press("Escape")
    assert page.is_hidden("#explained")


def test_selecting_a_register_marks_where_it_is_set_and_used(open_page, vector_add):
    page = open_page(vector_add)
    row(page, "mad.lo.s32").locator("i.r").first.click()
    assert (opcodes(page, ".sets"), opcodes(page, ".uses")) == (["mad.lo.s32"], ["setp.ge.s32", "mul.wide.s32"])


def test_instructions_and_registers_can_be_reached_by_keyboard(open_page, vector_add):
    page = open_page(vector_add, "#line=4")
    for key in "nnnnr":
        page.keyboard.press(key)
    assert opcodes(page, ".current") == opcodes(page, ".sets") == ["mad.lo.s32"]
    page.keyboard.press("s")
    assert opcodes(page, ".current") == ["S2R"]


def test_a_branch_is_drawn_down_to_its_label_and_the_mix_counts_every_instruction(open_page, vector_add):
    page = open_page(vector_add)
    assert row(page, "bra").locator(".flow .down.right").count() == 1
    assert row(page, "st.global").locator(".flow .up.down").count() == 1
    assert row(page, "$L__BB0_2:").locator(".flow").text_content() == "▸"
    mix = page.locator(".listing:visible .mix").first.locator("> span").all_text_contents()
    assert "3 memory" in mix
    assert sum(int(part.split()[0]) for part in mix) == 22
    assert "22 instructions" in page.inner_text("[data-language=PTX] .pane-title")


def test_the_launch_has_its_verdict_its_picture_and_its_column_in_the_chart(open_page, vector_add):
    page = open_page(vector_add)
    assert page.inner_text(".verdict > b") == "accepted"
    assert "3,907 blocks × 256 threads = 1,000,192 threads" in page.inner_text(".verdict")
    assert page.locator(".verdict .warps i").count() == 8
    assert page.locator(".chart .host").all_text_contents() == ["8" + "256"]
    assert page.locator("#findings").count() == 0
    assert max(card.bounding_box()["y"] for card in page.locator(".card:visible").all()) < 600


def test_a_finding_leads_to_its_line_and_its_launch(open_page, troubled):
    page = open_page(troubled)
    assert page.locator("#findings").bounding_box()["y"] < page.locator("#split").bounding_box()["y"]
    page.locator("#findings li.error a.place").click()
    page.wait_for_selector(".verdict.fails:visible")
    assert "2048" in page.inner_text("#source .lit .typed")
    assert page.locator(".verdict:visible").count() == 1


def test_with_scripts_off_the_explanations_and_verdicts_are_still_there(open_page, vector_add):
    page = open_page(vector_add, java_script_enabled=False)
    page.click("#glossary summary")
    assert "Ends the thread" in page.inner_text("#glossary")
    assert page.inner_text(".verdict > b") == "03_vector_add.cu:18: accepted"


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
def test_explanations_and_the_glossary_are_accessible_and_fit_the_window(open_page, axe_violations, scheme, width):
    html = inspector.to_html(inspector.inspect(SAMPLES / "10_too_many_threads.cu"))
    page = open_page(html, color_scheme=scheme, viewport={"width": width, "height": 800})
    row(page, "mul.wide").locator("i.r").first.click()
    page.click("#glossary summary")
    assert axe_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_page_of_many_kernels_parses_cards_and_stubs_when_they_are_shown(open_page, monkeypatch):
    monkeypatch.setattr("inspector.render.html.report._DEFERRING_KERNELS", 1)
    html = inspector.to_html(inspector.inspect(CASES / "findings.cu", archs=["80", "100"]))
    page = open_page(html)
    assert page.locator(".arrival table").count() == 1
    page.select_option("#choice", label="histogram, line 55")
    assert page.locator(".arrival:visible td button").all_text_contents() == ["in", "out", "n"]
    assert "__device_stub__Z9histogram" in page.locator("#stub pre:visible").first.text_content()
    assert page.locator("#stub [data-symbol]:has(pre)").count() == 2
