"""Private PostgreSQL and Redis servers on loopback, which a test may kill and restart."""

import glob
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import redis

from tests.support.servers import free_port
from tests.support.waiting import wait_for


def find_program(name):
    installed = sorted(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"))
    return installed[-1] if installed else shutil.which(name)


class Service:
    stop_signal = signal.SIGTERM
    account = {}

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"duebell-{type(self).__name__.lower()}-"))
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                self.command(), stdout=log, stderr=log, cwd=self.folder, start_new_session=True, **self.account
            )
        wait_for(self.answers, what=f"{type(self).__name__} to start")

    def family(self):
        """The server's processes, all of which descend from the one that was started here."""
        if self.process is None or self.process.poll() is not None:
            return []
        leader = psutil.Process(self.process.pid)
        return [leader, *leader.children(recursive=True)]

    def signal_all(self, number):
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)

    def stop(self):
        if self.family():
            self.signal_all(signal.SIGCONT)
            self.process.send_signal(self.stop_signal)
            self.process.wait(60)

    def kill(self):
        # Stopped first, so that it starts no new process between the look and the kill.
        self.process.send_signal(signal.SIGSTOP)
        members = self.family()
        self.signal_all(signal.SIGKILL)
        self.process.wait()
        psutil.wait_procs(members, timeout=10)

    def restart(self):
        self.stop()
        self.start()


class Postgres(Service):
    stop_signal = signal.SIGINT
    # PostgreSQL refuses to run as root.
    account = {"user": "nobody"} if os.geteuid() == 0 else {}

    def __init__(self, durable=False):
        super().__init__()
        self.durable = durable
        if self.account:
            shutil.chown(self.folder, "nobody")
        options = ["-D", "data", "-U", "duebell", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [find_program("initdb"), *options], cwd=self.folder, check=True, capture_output=True, **self.account
        )

    def command(self):
        fsync = f"fsync={'on' if self.durable else 'off'}"
        return [find_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-c", fsync]

    def url(self, database="postgres"):
        return f"postgres://duebell@127.0.0.1:{self.port}/{database}"

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url(), connect_timeout=2):
            return True
        return False

    def new_database(self, template="template0"):
        name = f"db_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)


class Redis(Service):
    """It keeps nothing on disk, so a restart empties it."""

    def command(self):
        return [find_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def answers(self):
        with suppress(redis.RedisError), redis.Redis.from_url(self.url, socket_timeout=2) as client:
            return client.ping()
        return False

    def has_a_consumer(self):
        with redis.Redis.from_url(self.url) as client:
            return any(found["cmd"] == "brpop" for found in client.client_list())
