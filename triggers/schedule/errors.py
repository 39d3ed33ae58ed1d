"""The one error that the engine raises."""


class ScheduleError(ValueError):
    """Input that the engine refuses: `field` is its dotted name, `message` a sentence for the user."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(field, message)
        self.field = field
        self.message = message

    def __str__(self) -> str:
        return f"{self.field}: {self.message}"


def shown(value: object) -> str:
    """Quote a refused value for a message: short, and safe to store or print."""
    if isinstance(value, str):
        return repr(value if len(value) <= 40 else value[:40] + "…")
    if isinstance(value, int | float) and abs(value) < 10**18:
        return str(value)
    return "This value"
