"""The folders of some jobs, as a tree."""

from collections import Counter
from dataclasses import dataclass, field

from django.db.models import Count, QuerySet

from jobs.models import Job
from jobs.models.paths import with_ancestors

# A larger tree unfolds only along the way to the open folder.
MOST_UNFOLDED = 40
MOST_SIBLINGS = 200


@dataclass
class Branch:
    path: str
    count: int
    children: list["Branch"] = field(default_factory=list)
    left_out: int = 0

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def folder_tree(jobs: QuerySet[Job], open_folder: str) -> Branch:
    """Each branch counts the jobs in it and below it."""
    counts: Counter[str] = Counter()
    for folder, count in jobs.order_by().values_list("folder").annotate(Count("pk")):
        counts.update(dict.fromkeys(["", *with_ancestors(folder, "/")], count))
    on_the_way = {"", *with_ancestors(open_folder, "/")}
    branches = {"": Branch("", counts.pop("", 0))}
    for path in sorted(counts, key=lambda path: [(name.casefold(), name) for name in path.split("/")]):
        parent = branches.get(path.rpartition("/")[0])
        if parent is None or not (parent.path in on_the_way or (len(counts) <= MOST_UNFOLDED and path.count("/") < 4)):
            continue
        if len(parent.children) < MOST_SIBLINGS or path in on_the_way:
            parent.children.append(branches.setdefault(path, Branch(path, counts[path])))
        else:
            parent.left_out += 1
    return branches[""]
