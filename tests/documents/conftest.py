from pathlib import Path

import pytest

from operations import people

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def sample(admin, owner, stranger):
    """The full file of version 1, and the people whom it names."""
    people.save_team(admin, None, {"name": "finance", "members": ["owner"]})
    return (SAMPLES / "version-1.yaml").read_text(encoding="utf-8")


@pytest.fixture
def crontab():
    return (SAMPLES / "crontab").read_text(encoding="utf-8")
