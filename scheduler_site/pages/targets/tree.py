"""The branches of the targets that a user may see. A branch is any start of a path; it need not be a target itself."""

from typing import Any

from django.db.models import Count, Q, QuerySet, Value
from django.db.models.functions import StrIndex, Substr

from jobs.models import Target
from jobs.models.paths import with_ancestors

MOST_SIBLINGS = 100
MOST_LEVELS = 12


def within(targets: QuerySet[Target], branch: str) -> QuerySet[Target]:
    """The branch's own target, and all below it."""
    if not branch:
        return targets
    # Not `startswith` alone, which ignores letter case on SQLite.
    starting = targets.filter(path__startswith=branch).alias(start=Substr("path", 1, len(branch) + 1))
    return starting.filter(Q(path=branch) | Q(start=f"{branch}."))


def opened_at(targets: QuerySet[Target], branch: str) -> list[dict[str, Any]]:
    """The top branches, with the `children` of each one on the way to `branch`."""
    way = with_ancestors(branch, ".")[:MOST_LEVELS] if branch else []
    top = level = _children(targets, "")
    for path in way:
        node = next((node for node in level if node["path"] == path), None)
        if node is None:
            break
        level = node["children"] = _children(targets, path)
    return top


def _children(targets: QuerySet[Target], branch: str) -> list[dict[str, Any]]:
    prefix = f"{branch}." if branch else ""
    rest = Substr("path", len(prefix) + 1)
    deeper = within(targets, branch).alias(dot=StrIndex(rest, Value("."))).filter(dot__gt=0)
    names = deeper.annotate(name=Substr(rest, 1, StrIndex(rest, Value(".")) - 1)).values("name")
    found = names.annotate(count=Count("pk")).order_by("name")[: MOST_SIBLINGS + 1]
    return [
        {"name": row["name"], "count": row["count"], "path": prefix + row["name"], "cut": place == MOST_SIBLINGS}
        for place, row in enumerate(found)
    ]
