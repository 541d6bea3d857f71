import pytest

from graphferry.ir.builder import Scope, building


@pytest.fixture
def scope():
    with building(Scope()) as current:
        yield current
