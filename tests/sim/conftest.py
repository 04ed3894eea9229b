from pathlib import Path

import pytest

import inspector


@pytest.fixture(scope="session")
def kernels():
    return inspector.inspect(Path(__file__).with_name("kernels.cu"), archs=["sm_90"]).targets[0].ptx
