import pytest

from tests.support.plants import Plant


@pytest.fixture
def plant(cli):
    return Plant(cli)
