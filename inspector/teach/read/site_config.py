"""Settings from a site generator's YAML or TOML configuration. Nothing in it is executed."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from inspector.errors import InputError
from inspector.toolchain.sources import read_source


def load_config(path: Path) -> object:
    """The file's data, or None if there is no such file."""
    if not path.is_file():
        return None
    import yaml

    try:
        text = read_source(path)
        # BaseLoader ignores tags such as `!!python/name`, which MkDocs sites often have.
        return tomllib.loads(text) if path.suffix == ".toml" else yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"Cannot parse {path}: {' '.join(str(error).split())}") from error


def setting(config: object, *keys: str) -> object:
    """Follows `keys` through nested mappings. A list of one-entry mappings, as MkDocs uses, counts as a mapping."""
    for key in keys:
        mappings = config if isinstance(config, list) else [config]
        config = next((mapping[key] for mapping in mappings if isinstance(mapping, dict) and key in mapping), None)
    return config


def iter_strings(config: object) -> Iterator[str]:
    """Every string value, in the file's order. A YAML alias is followed only once."""
    pending, seen = [config], set()
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | dict) and id(value) not in seen:
            seen.add(id(value))
            pending += reversed(value.values() if isinstance(value, dict) else value)
