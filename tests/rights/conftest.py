import pytest

from tests.support import make


@pytest.fixture
def plain(db):
    """Neither trusted nor an administrator."""
    return make.user("plain")
