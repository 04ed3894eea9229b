import pytest

from inspector.model.findings import Finding
from inspector.model.launch_errors import LaunchError
from inspector.render.findings import describe
from inspector.render.launch_errors import explain_error


@pytest.mark.parametrize("kind", Finding.__subclasses__(), ids=lambda kind: kind.__name__)
def test_every_kind_of_finding_has_a_message(kind):
    assert kind in describe.registry


@pytest.mark.parametrize("kind", LaunchError.__subclasses__(), ids=lambda kind: kind.__name__)
def test_every_launch_error_has_a_message(kind):
    assert kind in explain_error.registry
