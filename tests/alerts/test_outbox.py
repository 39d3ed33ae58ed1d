"""A server that is down delays alerts and loses none."""

from execution.models import Delivery
from operations.jobs import delete_job
from operations.runs import run_now
from tests.alerts.support import chat_channel, subjects
from tests.support import make
from tests.support.servers import StallingServer


def fail(owner, **data):
    job = make.job(owner, "exit 1", **data)
    run_now(owner, job)
    return job


def test_a_dead_mail_server_delays_alerts_and_they_arrive_once_and_in_order(smtp, clock, owner, client):
    smtp.stop()
    jobs = []
    for name in "abc":
        jobs.append(fail(owner, name=name))
        for _ in range(4):
            clock.on(minutes=17)
    client.force_login(owner)
    assert client.get("/alerts/").text.count("Not yet sent to owner@example.com") == 3
    delete_job(owner, jobs[0])
    smtp.start()
    fail(owner, name="d")
    clock.on(seconds=1)
    clock.on(hours=1)
    assert subjects(smtp) == ["a: failed", "b: failed", "c: failed", "d: failed"]
    assert "Not yet sent" not in client.get("/alerts/").text


def test_a_silent_mail_server_is_waited_for_once_and_holds_up_no_channel(smtp, chat, clock, admin, owner, settings):
    addresses = [f"reader{number}@example.com" for number in range(5)]
    fail(owner, alert_emails=addresses, alert_channels=[chat_channel(admin, chat, owner)])
    with StallingServer() as silent:
        settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = silent.port, 0.2
        clock.on(seconds=1)
    assert len(chat.requests) == 1
    assert Delivery.objects.filter(channel=None, attempts__gt=0).count() == 1
    assert not Delivery.objects.filter(channel=None, error="").exists()
    settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = smtp.port, 20
    clock.on(minutes=5)
    assert smtp.recipients == [[address] for address in addresses]


def test_a_refused_address_holds_up_no_other_and_is_tried_again(smtp, clock, owner):
    smtp.refused = {"gone@example.com"}
    fail(owner, alert_emails=["gone@example.com", "ops@example.com"])
    clock.on(seconds=1)
    assert smtp.recipients == [["ops@example.com"]]
    assert Delivery.objects.get(sent_at=None).error == "The mail server refused the address: 550 No such mailbox."
    smtp.refused = set()
    clock.on(minutes=5)
    assert smtp.recipients == [["ops@example.com"], ["gone@example.com"]]


def test_a_channel_is_tried_until_it_takes_the_message(smtp, chat, clock, admin, owner):
    chat.reply(status=503)
    fail(owner, alert_channels=[chat_channel(admin, chat, owner)])
    clock.on(seconds=1)
    assert len(smtp.messages) == 1
    refused = len(chat.requests)
    chat.reply({})
    clock.on(minutes=5)
    clock.on(minutes=5)
    assert (len(smtp.messages), len(chat.requests)) == (1, refused + 1)


def test_without_a_mail_server_mail_is_written_to_the_home_and_the_page_says_so(
    clock, owner, client, settings, tmp_path
):
    settings.EMAIL_BACKEND, settings.EMAIL_FILE_PATH = "django.core.mail.backends.filebased.EmailBackend", tmp_path
    fail(owner, name="load")
    clock.on(seconds=1)
    [written] = tmp_path.iterdir()
    assert "Subject: [Duebell] load: failed" in written.read_text()
    client.force_login(owner)
    page = client.get("/alerts/").text
    assert "No mail server is set up" in page
    assert "Written to the mail folder for owner@example.com" in page
