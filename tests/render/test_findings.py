import pytest

from inspector.formats.graph import reachable
from inspector.model.findings import Finding
from inspector.model.launch_errors import LaunchError
from inspector.render.launch_errors import explain_error
from inspector.render.views.findings import describe


@pytest.mark.parametrize("kind", reachable([Finding], type.__subclasses__), ids=lambda kind: kind.__name__)
def test_every_kind_of_finding_has_a_message(kind):
    assert kind.__subclasses__() or describe.dispatch(kind) is not describe.dispatch(Finding)


@pytest.mark.parametrize("kind", LaunchError.__subclasses__(), ids=lambda kind: kind.__name__)
def test_every_launch_error_has_a_message(kind):
    assert kind in explain_error.registry
