"""Fuzzes one parser with atheris: `python tests/fuzz/run.py NAME [libFuzzer's flags]`. `make fuzz` runs them all."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["inspector"]):
    from targets import TARGETS, survives


def main(name, *flags):
    (target,) = (target for target in TARGETS if target.__name__ == name)
    corpus = Path("build", "fuzz", name)
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(TARGETS[target]):
        (corpus / f"seed-{index}").write_bytes(seed)
    options = ["-timeout=10", "-max_len=20000", "-print_final_stats=1", f"-artifact_prefix={corpus}-"]
    atheris.Setup([name, str(corpus), *options, *flags], lambda data: survives(target, data))
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
