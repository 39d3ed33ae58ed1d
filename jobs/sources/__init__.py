"""Where a condition's value comes from: one module for each source."""

from collections.abc import Mapping
from functools import cache
from types import MappingProxyType

from jobs.sources.base import Source
from jobs.sources.command import CommandSource
from jobs.sources.http import HttpSource
from jobs.sources.job import JobSource
from jobs.sources.sql import SqlSource

__all__ = ["Source", "sources"]


@cache
def sources() -> Mapping[str, Source]:
    built_in: list[Source] = [SqlSource(), HttpSource(), CommandSource(), JobSource()]
    return MappingProxyType({source.name: source for source in built_in})
