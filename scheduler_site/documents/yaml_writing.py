"""Plain data as YAML that people can read, and that reads back exactly."""

import re
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

_TAG = "tag:yaml.org,2002:"
_CODE_KEYS = ("script", "sql")
_SHORT_LIST_CHARACTERS = 80
# Tools that still read YAML 1.1 take these for booleans, or for numbers in base 60.
_AMBIGUOUS = re.compile(r"y|n|yes|no|on|off|[-+.]?[0-9][0-9:._e+-]*", re.IGNORECASE)
_WORD = re.compile(r"\w[\w./ -]*")


def dump(data: Any) -> str:
    yaml, stream = YAML(typ="safe", pure=True), StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 2**30
    yaml.serialize(_node(data), stream)
    return stream.getvalue()


def _node(value: Any, key: str = "", in_brackets: bool = False) -> Node:
    if isinstance(value, dict):
        pairs = [(_key(name), _node(item, name)) for name, item in value.items()]
        return MappingNode(f"{_TAG}map", pairs, flow_style=False)
    if isinstance(value, list):
        short = key != "tasks" and _is_short(value)
        return SequenceNode(f"{_TAG}seq", [_node(item, in_brackets=short) for item in value], flow_style=short)
    if isinstance(value, str):
        return ScalarNode(f"{_TAG}str", value, style=_style(value, key, in_brackets))
    if value is None:
        return ScalarNode(f"{_TAG}null", "null")
    if isinstance(value, bool):
        return ScalarNode(f"{_TAG}bool", str(value).lower())
    return ScalarNode(_TAG + type(value).__name__, repr(value))


def _key(name: str) -> Node:
    return ScalarNode(f"{_TAG}str", name, style=None if name.isprintable() else '"')


def _is_short(items: list[Any]) -> bool:
    one_line = all(not isinstance(item, dict | list) and str(item).isprintable() for item in items)
    return one_line and len(str(items)) <= _SHORT_LIST_CHARACTERS


def _style(text: str, key: str, in_brackets: bool) -> str | None:
    # A block cannot hold control characters, and blanks at either end of one are too easily lost.
    fits_a_block = text.replace("\n", "").replace("\t", "").isprintable() and text.strip() == text.removesuffix("\n")
    if fits_a_block and text.strip() and ("\n" in text or key in _CODE_KEYS):
        return "|"
    if not text.isprintable():
        return '"'
    return "'" if _AMBIGUOUS.fullmatch(text) or (in_brackets and not _WORD.fullmatch(text)) else None
