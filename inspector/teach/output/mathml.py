"""LaTeX mathematics as MathML, which browsers draw without a script or a font download."""

import html
from xml.etree import ElementTree

_UNSAFE_ATTRIBUTES = ("href", "style", "class", "id", "src")


def to_mathml(latex: str, *, is_block: bool) -> str | None:
    """None if the formula is malformed, or uses a command that the converter does not know."""
    from latex2mathml.converter import convert_to_element  # most chapters have no formula

    try:
        formula = convert_to_element(latex, display="block" if is_block else "inline")
    except Exception:  # its errors have no common base class
        return None
    for element in formula.iter():
        if element.tag == "mi" and (element.text or "").startswith("\\"):
            return None
        element.text = element.text and html.unescape(element.text)
        element.attrib = {name: value for name, value in element.items() if name not in _UNSAFE_ATTRIBUTES}
    return ElementTree.tostring(formula, encoding="unicode", short_empty_elements=False)
