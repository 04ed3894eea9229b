import pytest

from inspector.model.findings import Finding
from inspector.render.findings import describe


@pytest.mark.parametrize("kind", Finding.__subclasses__(), ids=lambda kind: kind.__name__)
def test_every_kind_of_finding_has_a_message(kind):
    assert kind in describe.registry
