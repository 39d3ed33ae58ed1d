from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from jobs.models import Job
from tests.documents.support import empty_the_instance, line_with


def run(*arguments):
    output = StringIO()
    call_command(*map(str, arguments), stdout=output)
    return output.getvalue()


def test_a_broken_crontab_is_named_then_mended_then_imported_once(owner, crontab, tmp_path):
    """Scenario B, step 1."""
    path = tmp_path / "crontab"
    path.write_text(crontab.replace("30 2", "30 25"), encoding="utf-8")
    for options in (["--dry-run"], []):
        with pytest.raises(CommandError, match=f"Line {line_with(crontab, '30 2')}: In the hour field"):
            run("import_crontab", path, "--owner", "owner", *options)
    path.write_text(crontab, encoding="utf-8")
    assert "3 to add" in run("import_crontab", path, "--owner", "owner", "--dry-run")
    assert not Job.objects.exists()
    assert "3 added" in run("import_crontab", path, "--owner", "owner")
    assert "3 unchanged" in run("import_crontab", path, "--owner", "owner")
    assert [job.owner for job in Job.objects.all()] == [owner] * 3


def test_export_and_apply(sample, tmp_path):
    path = tmp_path / "jobs.yaml"
    path.write_text(sample, encoding="utf-8")
    assert "+ retries: 2" in run("apply", path, "--owner", "admin", "--dry-run")
    assert not Job.objects.exists()
    assert "Fill in the Apprise URL of the connection “chat”." in run("apply", path, "--owner", "admin")
    assert run("export") == sample
    assert "name: nothing\n    action" not in run("export", "--owner", "owner")
    empty_the_instance()
    with pytest.raises(CommandError, match="Line 5: Only an administrator"):
        run("apply", path, "--owner", "owner")
    with pytest.raises(CommandError, match="cannot be read"):
        run("apply", tmp_path / "missing.yaml", "--owner", "admin")
