import pytest

from tests.support.services import Committee


@pytest.fixture
def committee(tmp_path):
    with Committee(tmp_path) as made:
        yield made
