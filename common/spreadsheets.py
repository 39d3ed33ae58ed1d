"""Keep text as text when a spreadsheet opens a CSV file."""

import re

FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def safe_cell(value: object) -> object:
    """Put an apostrophe before text that would be read as a formula. Anything else is returned as it is."""
    if isinstance(value, str) and FORMULA.match(value) and not NEGATIVE_NUMBER.fullmatch(value):
        return f"'{value}"
    return value
