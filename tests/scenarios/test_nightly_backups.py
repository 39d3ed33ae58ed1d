"""Forty hosts backed up by one job, against real processes and a real mail server."""

import itertools

from tests.execution.support import lines, lives
from tests.support.servers import SmtpServer
from tests.support.waiting import wait_for

SCRIPT = """
host=${DUEBELL_TARGET##*.}
echo "+ $host" >> ledger
trap 'echo "- $host" >> ledger' EXIT
trap 'exit 1' TERM
echo "password $PARAM_PASSWORD on $TARGET_ADDRESS"
sleep 0.2
[ -e mended ] && exit 0
case $host in
  db07) [ -e tried ] || { touch tried; exit 1; } ;;
  db13) exit 2 ;;
  db21) echo $$ >> pids; sleep 600 & echo $! >> pids; wait ;;
esac
"""


def test_backups_on_a_mask_retry_time_out_report_once_and_rerun_what_failed(site, tmp_path):
    with SmtpServer() as smtp:
        site.set(EMAIL_URL=smtp.url).serve()
        api, hosts = site.api, [f"db{number:02}" for number in range(1, 42)]
        for path in ("hosts.prod.db01.replica", "hosts.test.db01", *(f"hosts.prod.{host}" for host in hosts[:40])):
            api.post("targets/", path=path, attributes={"address": path.rpartition(".")[2] + ".example.com"})
        job = api.job(
            f"cd {tmp_path}\n{SCRIPT}",
            name="backup",
            mask="hosts.prod.*",
            concurrency=8,
            timeout_seconds=4,
            retries=2,
            retry_seconds=0,
            overlap="skip",
            parameters=[{"name": "password", "type": "secret"}],
            arguments={"password": "hunter2-secret"},
        )

        def touched():
            entries = [line.split() for line in lines(tmp_path / "ledger")]
            (tmp_path / "ledger").unlink()
            assert max(itertools.accumulate(1 if sign == "+" else -1 for sign, _ in entries)) <= 8
            return sorted(host for sign, host in entries if sign == "+")

        run = api.run(job)
        live = wait_for(lambda: api.log(run))
        run = api.finished(run, timeout=90)
        assert touched() == sorted([*hosts[:40], "db07", "db13", "db13", "db21", "db21"])
        assert [lives(pid) for pid in lines(tmp_path / "pids")] == [False] * 6

        [mail] = wait_for(lambda: smtp.messages)
        body = mail.get_content()
        assert "38 succeeded, 1 failed, 1 timed out" in body
        for text in (live, api.log(run), body):
            assert "password " in text
            assert "hunter2" not in text

        (tmp_path / "mended").touch()
        assert api.finished(api.post(f"runs/{run['id']}/rerun/", only_failed=True))["state"] == "succeeded"
        assert touched() == ["db13", "db21"]

        api.post("targets/", path="hosts.prod.db41")
        assert api.finished(api.run(job))["state"] == "succeeded"
        assert touched() == hosts
        assert sum("failed" in mail["Subject"] for mail in smtp.messages) == 1
