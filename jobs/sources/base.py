"""What a source is."""

from abc import abstractmethod

from jobs.actions.base import ConfigT, Configurable, Context


class Source(Configurable[ConfigT]):
    @abstractmethod
    def read(self, config: ConfigT, context: Context) -> object:
        """The value to compare. A missing one is a `StepFailed`, never None or zero."""
