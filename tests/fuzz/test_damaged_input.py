import pytest
from fuzz.targets import TARGETS, survives
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
NOISE = st.binary(max_size=8) | st.text("{}()[];:,.\"'\\\n#<>0129", max_size=8).map(str.encode)


def test_the_seeds_are_good_input(target):
    assert TARGETS[target]
    for seed in TARGETS[target]:
        target(seed)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(data=st.data())
def test_damage_raises_only_the_products_own_error(target, data):
    damaged = bytearray(data.draw(st.sampled_from(TARGETS[target])))
    for _ in range(data.draw(st.integers(1, 4))):
        start, noise = data.draw(st.integers(0, len(damaged))), data.draw(NOISE)
        damaged[start : start + data.draw(st.sampled_from([len(noise), 0, 40, len(damaged)]))] = noise
    survives(target, bytes(damaged))
