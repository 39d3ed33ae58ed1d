"""A small sales database. Its rows belong to days of the month, so any date has figures."""

import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

# Tea, in percent of a day's sales.
_PRODUCTS = {"西湖龙井": 34, "云南普洱": 26, "安溪铁观音": 19, "茉莉花茶": 13, "武夷大红袍": 8}


def is_weak(day: date) -> bool:
    return day.day % 3 == 0


def write_sales(path: Path) -> None:
    rows = []
    for number in range(1, 32):
        total = 480_000 - 1000 * number if is_weak(date(2000, 1, number)) else 560_000 + 3000 * number
        rows += [(number, product, total * share // 100, total * share // 4000) for product, share in _PRODUCTS.items()]
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DROP TABLE IF EXISTS sales")
        database.execute("CREATE TABLE sales (day_of_month INTEGER, product TEXT, amount INTEGER, refunds INTEGER)")
        database.executemany("INSERT INTO sales VALUES (?, ?, ?, ?)", rows)
