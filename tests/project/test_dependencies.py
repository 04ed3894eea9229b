import ast
import configparser
import re
import sys
from importlib.metadata import packages_distributions

from support import ROOT

HOSTS = {"IPython", "mkdocs"}  # imported only once it is the one that calls


def normalised(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def iter_imported():
    for path in (ROOT / "inspector").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_the_packages_imported_are_those_declared_each_with_its_lowest_version():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    declared = re.findall(r"(?m)^([\w.-]+)>=", setup["options"]["install_requires"])
    imported = set(iter_imported()) - sys.stdlib_module_names - HOSTS - {"inspector"}
    providers = packages_distributions()
    assert {normalised(providers[module][0]) for module in imported} == set(map(normalised, declared))


def test_no_package_that_loads_late_imports_its_own_modules():
    """Python locks a module before its package, so two threads that enter such a package by different modules fail."""
    loaded_before_any_thread = {"inspector", "inspector.cli"}
    for path in (ROOT / "inspector").rglob("__init__.py"):
        package = ".".join(path.parent.relative_to(ROOT).parts)
        imported = [node.module for node in ast.parse(path.read_text()).body if isinstance(node, ast.ImportFrom)]
        assert package in loaded_before_any_thread or not any(name.startswith(package) for name in imported), package
