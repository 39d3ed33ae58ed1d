"""How long the main pages take in a large installation: `python -m benchmarks.pages`. Exits with 1 on a miss.

It starts a private PostgreSQL server. A request is timed in this process, from the middleware to the last byte.
"""

import argparse
import os
import sys
import tempfile
from datetime import date, timedelta
from math import ceil
from time import perf_counter
from typing import Any

import django
from django.db import connection
from django.test import Client

from tests.support.services import Postgres

TARGET_SECONDS = 0.2
METRICS_TOKEN = "benchmark"
# Next month, because every one of its days is still to come.
MONTH = (date.today().replace(day=1) + timedelta(days=31)).replace(day=1)
PATHS = [
    "/",
    "/jobs/",
    "/runs/",
    "/queue/",
    "/forecast/?view=day",
    "/forecast/?view=week",
    f"/forecast/?view=month&day={MONTH}",
]


def set_up(home: str, database_url: str) -> None:
    for name in [name for name in os.environ if name.startswith("DUEBELL_")]:
        del os.environ[name]
    os.environ["DJANGO_SETTINGS_MODULE"] = "scheduler_site.settings"
    os.environ.update(DUEBELL_HOME=home, DUEBELL_DATABASE_URL=database_url, DUEBELL_METRICS_TOKEN=METRICS_TOKEN)
    django.setup()


def client_of(username: str) -> Client:
    from accounts.models import User

    client = Client(headers={"Authorization": f"Bearer {METRICS_TOKEN}"})
    client.force_login(User.objects.get(username=username), backend="django.contrib.auth.backends.ModelBackend")
    return client


def request(client: Client, path: str) -> tuple[float, int]:
    """Its seconds and its number of queries."""
    queries = []

    def counting(execute: Any, *arguments: Any) -> Any:
        queries.append(1)
        return execute(*arguments)

    with connection.execute_wrapper(counting):
        began = perf_counter()
        response = client.get(path)
        seconds = perf_counter() - began
    if response.status_code != 200:
        sys.exit(f"{path} answered {response.status_code}.")
    return seconds, len(queries)


def report(requests: int) -> bool:
    """Print a line for each user and page, and return whether all met the target. Every request counts in p95."""
    print(f"{'user':6} {'page':38} {'first':>8} {'median':>8} {'p95':>8} {'queries':>8}")
    met = True
    for username in ("admin", "owner", "few"):
        client = client_of(username)
        for path in [*PATHS, "/metrics"] if username == "admin" else PATHS:
            timings, queries = zip(*(request(client, path) for _ in range(requests)), strict=True)
            ordered = sorted(timings)
            median, p95 = ordered[len(ordered) // 2], ordered[ceil(0.95 * len(ordered)) - 1]
            figures = " ".join(f"{seconds * 1000:5.0f} ms" for seconds in (timings[0], median, p95))
            print(f"{username:6} {path:38} {figures} {max(queries):8}{'  MISSED' * (p95 > TARGET_SECONDS)}", flush=True)
            met &= p95 <= TARGET_SECONDS
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--requests", type=int, default=60, help="for each user and page")
    options = parser.parse_args()
    if min(options.jobs, options.runs, options.requests) < 1:
        parser.error("Each number must be at least 1.")
    with tempfile.TemporaryDirectory() as home, Postgres() as server:
        set_up(home, server.url())
        from django.core.management import call_command

        from benchmarks.pages_data import fill

        call_command("migrate", verbosity=0)
        began = perf_counter()
        fill(options.jobs, options.runs)
        print(f"{options.jobs:,} jobs and {options.runs:,} runs, made in {perf_counter() - began:.0f} s.")
        try:
            return 0 if report(options.requests) else 1
        finally:
            connection.close()
            connection.close_pool()  # type: ignore[attr-defined]


if __name__ == "__main__":
    sys.exit(main())
