import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable

DEFAULT_SLOTS = 32


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isascii() and text.isdigit() and least <= int(text) <= most):
            raise ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return read


def pool_name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,49}", text):
        raise ArgumentTypeError("must be lower-case letters, digits, - and _")
    return text


def add_slots(parser: ArgumentParser) -> None:
    parser.add_argument("--slots", type=whole_number(1, 1000), default=DEFAULT_SLOTS, help="Runs at once.")
