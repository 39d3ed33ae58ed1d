"""Everything that defines jobs, as versioned YAML. docs/importing.md is the format's reference."""

from scheduler_site.documents.definitions.applying import apply
from scheduler_site.documents.definitions.exporting import export

__all__ = ["apply", "export"]
