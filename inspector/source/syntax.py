"""C++ syntax of one preprocessor pass.

__attribute__((global)) void k(int *p) { ... }

Qualifiers are attributes by now. They may stand where no grammar expects them, so they are noted and
then blanked to the same length. What else the grammar lacks is respelled at the same length too.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, chain

from inspector.formats.brackets import LITERAL, bracket_end, iter_top_level, split_commas
from inspector.formats.comments import RAW_STRING
from inspector.formats.nvcc.preprocessed import code_rows
from inspector.model.source import Location
from inspector.source.tree import Node, parse_tree

CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
_NOISE = re.compile(
    r"(?=[\"'\[<>=]|\b[RLUu_ne]|(?<=[<,])\s*+\{)"  # how each form starts, which spares trying them all everywhere
    rf"(?:{RAW_STRING}|{LITERAL}|\b__attribute__\(\((?P<single>\w+)\)\)"
    r"|(?P<attribute>\b__attribute(?:__)?\s*(?=\())"
    r"|(?P<word>\b(?:__noinline__|__extension__|__inline_hint__)\b|\[\[[\w:, ]+\]\]"
    r"|(?:(?<=const )|(?<=&)|(?<=& ))__restrict\b|(?:(?<=&)|(?<=& ))__restrict__\b)"
    r"|(?P<new_pointers>\bnew\b[\w:<>, ]+\*[* ]*(?=\[))"
    r"|(?P<condition>\benable_if(?:_t)?\s*<[^,;(){}]*>=)"
    r"|(?P<chevrons>(?<!operator)(?<!operator )<<\s*<|>>\s*>(?=\s*\())"
    r"|(?P<default>(?<![=!<>])=\s*(?=\{[^;{}]*\}\s*[,)]))"
    r"|(?P<braces>(?<=[<,])\s*\{(?!\s*\})))"
)
_LATE_FRIEND = re.compile(rb"\b((?:(?:(?:__)?inline(?:__)?|constexpr|consteval)\s+)+)friend\b")
_LONGEST_PARAMETER_LIST = 2000  # characters
_QUALIFIERS = {"host", "device", "global", "shared", "constant", "managed", "tile", "tile_global"}


class Syntax:
    def __init__(self, preprocessed: str) -> None:
        self.rows = code_rows(preprocessed)
        self.source = "".join(row.text + "\n" for row in self.rows).encode()
        self.row_starts = [0, *accumulate(len(row.text.encode()) + 1 for row in self.rows)]
        self._qualifiers: list[tuple[int, str]] = []
        self.parsed = self._without_noise()
        self._nodes = parse_tree(self.parsed)
        self.root = self._nodes[0]
        self._places: defaultdict[str, list[int]] = defaultdict(list)  # among the nodes, by kind
        for place, node in enumerate(self._nodes):
            self._places[node.type].append(place)

    def locate(self, offset: int) -> Location:
        return self.rows[min(bisect_right(self.row_starts, offset), len(self.rows)) - 1].at

    def last_node_on(self, at: Location) -> Node | None:
        """The innermost node that holds the last character of a line."""
        index = self._row_indexes.get(at)
        if index is None:
            return None
        end, node = self.row_starts[index] + len(self.rows[index].text.rstrip().encode()), self.root
        while inner := next((each for each in node.named_children if each.start_byte < end <= each.end_byte), None):
            node = inner
        return node

    @cached_property
    def _row_indexes(self) -> dict[Location, int]:
        return {row.at: index for index, row in enumerate(self.rows)}

    def qualifiers(self, start: int, end: int) -> set[str]:
        low, high = (bisect_left(self._qualifiers, (offset, "")) for offset in (start, end))
        return {word for _, word in self._qualifiers[low:high]}

    def start_with_attributes(self, node: Node) -> int:
        start = node.start_byte
        while start and self.parsed[start - 1 : start].isspace():
            start -= 1
        while start < node.start_byte and self.source[start : start + 1].isspace():
            start += 1
        return start

    def written(self, node: Node) -> str:
        """Its text with nothing blanked or respelled."""
        return " ".join(self.source[node.start_byte : node.end_byte].decode(errors="replace").split())

    def configuration(self, call: Node) -> tuple[str, ...]:
        """What stands between a call's chevrons, with its braces as they were."""
        chevrons = chevrons_of(call)
        return tuple(
            f"{{{text_of(item)[1:-1]}}}" if self.source.startswith(b"{", item.start_byte) else text_of(item)
            for item in (chevrons.named_children if chevrons else ())
        )

    def find(self, *kinds: str) -> list[Node]:
        """Every node of these kinds, outer ones first."""
        return [self._nodes[place] for place in sorted(chain.from_iterable(self._places[kind] for kind in kinds))]

    @cached_property
    def word_counts(self) -> Counter[str]:
        return Counter(re.findall(r"\w+", re.sub(LITERAL, "", self.source.decode())))

    @cached_property
    def word_counts_with_strings(self) -> Counter[str]:
        return Counter(re.findall(r"\w+", self.source.decode()))

    def _without_noise(self) -> bytes:
        text = self.source.decode("latin-1")  # so that an index is a byte offset
        parsed = bytearray(self.source)
        in_launch, launch_start = False, 0
        for match in _NOISE.finditer(text):
            start, end = match.span()
            if match["attribute"]:
                end = bracket_end(text, end)
                attributes = split_commas(text[match.end() : end].strip("() "))
                self._qualifiers += [(start, word) for word in attributes if word in _QUALIFIERS]
            elif match["single"] in _QUALIFIERS:
                self._qualifiers.append((start, match["single"]))
            if match["attribute"] or match["single"] or match["word"]:
                parsed[start:end] = b" " * (end - start)
            elif match["new_pointers"] or match["condition"]:  # `new float *[n]` and `enable_if<N >= 4>`
                parsed[start:end] = parsed[start:end].replace(b"*", b" ").replace(b">=", b"==")
            elif chevrons := match["chevrons"]:  # some editors format a launch as `<< <` and `>> >`
                if chevrons[0] == "<" or in_launch:
                    parsed[start:end] = (chevrons[0] * 3).ljust(end - start).encode()
                in_launch = chevrons[0] == "<"
                launch_start = end
            elif match["braces"] and in_launch and _is_whole_items(text[launch_start:start]):  # `<<<{2, 2}, 32>>>`
                parsed[end - 1], parsed[bracket_end(text, end - 1) - 1] = b"()"
            elif match["default"] and _is_in_parentheses(text, end):  # `f(Options options = {})`
                close = bracket_end(text, end) - 1
                parsed[end], parsed[close] = b"()" if text[end + 1 : close].strip() else b"0 "
        return _LATE_FRIEND.sub(lambda match: b"friend " + match[1][:-1], bytes(parsed))  # `inline friend`


def _is_in_parentheses(text: str, start: int) -> bool:
    marks = [mark for _, mark in iter_top_level(text[start : start + _LONGEST_PARAMETER_LIST])]
    return marks[-1:] == [")"] and ";" not in marks


def _is_whole_items(text: str) -> bool:
    return sum(map(text.count, "({")) == sum(map(text.count, ")}"))


def text_of(node: Node | None) -> str:
    return " ".join(node.text.decode(errors="replace").split()) if node else ""


def child_of_kind(node: Node, kind: str) -> Node | None:
    return next((child for child in node.children if child.type == kind), None)


def chevrons_of(call: Node) -> Node | None:
    return next((child for child in call.named_children if child.type == "kernel_call_syntax"), None)


def specifiers_of(declaration: Node) -> set[str]:
    """`const`, `static` and the like."""
    kinds = ("type_qualifier", "storage_class_specifier")
    return {text_of(child) for child in declaration.named_children if child.type in kinds}


def iter_declarators(node: Node | None) -> Iterator[Node]:
    """From a declarator inwards to the name that it declares: `*f(int)`, `f(int)`, `f`."""
    while node:
        yield node
        if node.type in ("reference_declarator", "parenthesized_declarator", "variadic_declarator"):
            node = node.named_children[-1] if node.named_children else None
        elif node.type == "attributed_declarator":
            node = node.named_children[0]
        elif node.type.endswith("declarator"):
            node = node.child_by_field_name("declarator")
        else:
            return


def declared_name(declarator: Node | None) -> Node | None:
    links = list(iter_declarators(declarator))
    return links[-1] if links and text_of(links[-1]) and not links[-1].type.endswith("declarator") else None


def split_qualified(node: Node) -> tuple[tuple[str, ...], Node]:
    """`a::B<T>::f<U>` gives `("a", "B")` and the node of `f`."""
    scope = []
    while inner := _inner_name(node):
        if outer := node.child_by_field_name("scope"):
            scope.append(text_of(outer).partition("<")[0].strip())
        node = inner
    return tuple(scope), node


def unqualified(node: Node) -> str:
    return text_of(split_qualified(node)[1])


def _inner_name(node: Node) -> Node | None:
    return node.named_children[-1] if node.type == "dependent_name" else node.child_by_field_name("name")
