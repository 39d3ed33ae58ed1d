"""The eleven kinds of schedule, one to a module."""

from .advanced import Advanced
from .base import Schedule
from .cron import Cron
from .daily import Daily
from .interval import Interval
from .monthly import Monthly
from .once import Once
from .recurring import Recurring
from .scf import Scf
from .simple import Simple
from .weekly import Weekly
from .yearly import Yearly

_ALL: list[type[Schedule]] = [Once, Daily, Weekly, Monthly, Yearly, Interval, Simple, Advanced, Cron, Recurring, Scf]
KINDS: dict[str, type[Schedule]] = {model.kind: model for model in _ALL}

__all__ = ["KINDS", "Schedule"]
