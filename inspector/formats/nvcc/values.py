r"""How a flag's value is split into items, and how one item is written so that it stays one.

    -DA=1,B=2   -DA=1\,2   -DA="1,2"      two macros; A is 1,2; A is the string "1,2"
    -Ia,b       -I"a,b"    -Ia\,b         two folders; one; two, since a path has no escapes
    -Xcompiler "-Wall -O2,-g"             three flags

The rules are those that `nvcc --dryrun` shows. A value that nvcc could not build, such as `-DY=1,2`, is read as meant.
"""

import re
import shlex

_ESCAPED_ITEM = re.compile(r'(?>(?:\\.|"(?>(?:\\.|[^"\\])*)"|[^,"\\])+)', re.S)
_PATH = re.compile(r'(?>(?:"[^"]*"|[^,"])+)')
_DEFINITION = re.compile(r"(?!\d)\w+(?:\([^)]*\))?(?:=.*)?", re.S)
_PLAIN_DEFINITION = re.compile(r'(?!\d)\w+(?:=(?>(?:[^\s,"(){}\[\]]|"[^"]*"|\([^()]*\))*))?')


def _split(value: str, item: re.Pattern[str]) -> list[str] | None:
    """None where nvcc would complain of a stray quote or backslash."""
    if item.sub("", value).strip(","):
        return None
    return [text.strip() for text in item.findall(value) if text.strip()]


def _unescaped(item: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", item)


def split_macros(value: str) -> list[str]:
    items = _split(value, _ESCAPED_ITEM)
    # nvcc takes one level of backslashes, and then puts the macro between a shell's double quotes.
    macros = [re.sub(r"\\([\\$`])", r"\1", _unescaped(item)) for item in items or ()]
    if items is not None and (len(macros) == 1 or all(map(_DEFINITION.fullmatch, macros))):
        return macros
    return split_own_macros(value)


def split_own_macros(value: str) -> list[str]:
    """Splits cuinspect's own `-D` value. Backslashes are left to C, and `Y=a,b` is one macro."""
    items = _PLAIN_DEFINITION.findall(value)
    if ",".join(items) == value and "\\," not in value and items and ("=" not in items[0] or "=" in items[-1]):
        return items
    names = re.match(r"(?:\w+,)*", value)
    assert names
    last = re.sub(r"(\\\\)|\\(?=,)", r"\1", value[names.end() :]).strip()
    return [macro for macro in (*names[0].split(","), last) if macro]


def write_macro(macro: str) -> str:
    if split_macros(macro) == [macro] and not macro.startswith("="):
        return macro
    return re.sub(r'[,"]|^=', r"\\\g<0>", macro.replace("\\", "\\" * 4))


def split_paths(value: str) -> list[str]:
    """Splits a list of paths. Inside quotes, two quotes stand for one; nvcc itself has no such escape."""
    items = _split(value, _PATH)
    if items is None:
        return [value]
    paths = (re.sub(r'"((?:[^"]|"")*)"', lambda quoted: quoted[1].replace('""', '"'), item) for item in items)
    return list(filter(None, paths))


def write_path(path: str) -> str:
    return path if split_paths(path) == [path] and not path.startswith("=") else '"' + path.replace('"', '""') + '"'


def split_passed(value: str) -> list[str]:
    """nvcc pastes the items into a command, where a shell splits them again."""
    try:
        return shlex.split(" ".join(map(_unescaped, _split(value, _ESCAPED_ITEM) or [value])))
    except ValueError:
        return [value]


def write_passed(word: str) -> str:
    return re.sub(r'[,"\\]', r"\\\g<0>", shlex.quote(word))


def split_options_file(text: str) -> list[str]:
    """nvcc's rules are not a shell's: `'` is a letter, and a double quote needs two levels of backslashes to stay."""
    words = re.findall(r'(?s)(?>(?:\\.|"(?>(?:\\.|[^"\\])*)"|\S)+)', text)
    return [re.sub(r'(?s)(\\.)|"', r"\1", _unescaped(word)) for word in words]


def plain_arch(value: str) -> str:
    """`code="a,b"` becomes `code=[a,b]`, whether or not a shell has taken the quotes."""
    return re.sub(r"\bcode=(\w+(?:,\w++(?!=))+)", r"code=[\1]", re.sub(r"""["'\\]""", "", value))
