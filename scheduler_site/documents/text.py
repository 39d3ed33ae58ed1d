"""From an uploaded or pasted file to its text."""

import re

from scheduler_site.documents.outcome import Refused

MEGABYTE = 1_000_000
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


def text_of(content: bytes | str, most_bytes: int) -> str:
    """The text, with Unix line ends and no byte order mark."""
    if len(content) > most_bytes:
        raise Refused(0, f"The file is larger than the limit of {most_bytes // MEGABYTE} MB.")
    text = content if isinstance(content, str) else content.decode(errors="surrogateescape")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if found := _NOT_TEXT.search(text):
        raise Refused(text.count("\n", 0, found.start()) + 1, "This is not UTF-8 text. Save the file as UTF-8.")
    return text
