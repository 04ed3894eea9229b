"""Data on which a test that was changed comes out otherwise. Random data would hardly ever hit it."""

from collections.abc import Iterator, Sequence

from inspector.diff.trial.subject import Subject
from inspector.ir.operations import Literal
from inspector.lift.ptx.literals import literal_bits

_MOST_FILLINGS = 4


def fillings(subjects: Sequence[Subject]) -> list[bytes]:
    """The bytes of each constant that only one side compares with in that way."""
    old, new = (set(_iter_tests(subject)) for subject in subjects)
    constants = [constant for _, constant in sorted(old ^ new)]
    narrow = [constant[:1] for constant in constants if not any(constant[1:])]  # a byte is widened before a test
    return list(dict.fromkeys((*constants, *narrow)))[:_MOST_FILLINGS]


def _iter_tests(subject: Subject) -> Iterator[tuple[str, bytes]]:
    for test in (operation for operation in subject.iter_operations() if operation.opcode.base == "setp"):
        for source in test.sources:
            if isinstance(source, Literal) and (bits := literal_bits(source.text, test.opcode.type)):
                yield test.opcode.label, bits.value.to_bytes(-(-bits.width // 8), "little")
