import sqlite3

import pytest

from jobs.actions.base import Endpoint
from tests.actions.context import StepContext
from tests.support.servers import HttpServer


@pytest.fixture
def step():
    return StepContext()


@pytest.fixture
def service():
    with HttpServer() as server:
        yield server


@pytest.fixture
def sqlite_step(tmp_path):
    sqlite3.connect(tmp_path / "shop.db").close()
    return StepContext(endpoint=Endpoint("shop", "database", f"sqlite:///{tmp_path}/shop.db"))


@pytest.fixture
def postgres_step(postgres_url):
    """In a schema of its own, since the database serves the whole session."""
    from sqlalchemy import make_url

    url = make_url(postgres_url).update_query_dict({"options": "-csearch_path=actions"})
    bare = url._replace(password=None).render_as_string()
    context = StepContext(endpoint=Endpoint("shop", "database", bare, secret=url.password or ""))
    context.run("sql", sql="DROP SCHEMA IF EXISTS actions CASCADE; CREATE SCHEMA actions")
    context.log = ""
    return context


@pytest.fixture(params=["sqlite_step", "postgres_step"])
def shop(request):
    context = request.getfixturevalue(request.param)
    context.run(
        "sql",
        sql="""
            CREATE TABLE sales (day date, product text, amount numeric);
            INSERT INTO sales VALUES
                ('2027-06-07', '龙井绿茶', 620000), ('2027-06-08', '抹茶ラテ', 480000), ('2027-06-09', 'Tea', NULL);
        """,
    )
    context.log = ""
    return context
