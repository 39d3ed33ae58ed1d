"""Crontabs, read as Vixie cron and cronie read them: a job for each line."""

from scheduler_site.documents.crontab.importing import NEEDS_TRUST, import_crontab
from scheduler_site.documents.crontab.lines import KINDS, MAX_BYTES

__all__ = ["KINDS", "MAX_BYTES", "NEEDS_TRUST", "import_crontab"]
