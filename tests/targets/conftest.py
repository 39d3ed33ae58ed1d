import pytest

from operations.target_import import import_targets


@pytest.fixture
def client(client, owner):
    client.force_login(owner, backend="django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def hosts(owner):
    """Forty that `hosts.prod.*` matches, and two that it does not."""
    paths = [*(f"hosts.prod.db{number:02}" for number in range(1, 41)), "hosts.prod.db01.replica", "hosts.test.db01"]
    rows = (f"{path},10.0.0.{number}" for number, path in enumerate(paths, 1))
    import_targets(owner, "\n".join(["path,address", *rows]).encode())
