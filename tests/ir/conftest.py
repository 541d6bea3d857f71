import pytest

from graphferry.ir.builder import building
from graphferry.ir.graph import Scope


@pytest.fixture
def scope():
    with building(Scope()) as current:
        yield current
