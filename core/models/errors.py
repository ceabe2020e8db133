"""How a model call fails, named for what to do next. Each message is plain text for the people in the thread."""

from core.agent.failures import RunFailed
from storage.records import Usage


class ModelFailed(RunFailed):
    """This model will not answer, though another may."""

    usage: Usage | None = None
    """What the call cost all the same."""


class KeyRefused(ModelFailed):
    is_lasting = True


class Declined(ModelFailed):
    """The provider refused the content. No other model is asked in its place."""

    def __init__(self, message: str = "The model's provider declined this request under its content policy.") -> None:
        super().__init__(message)


class TryAgain(ModelFailed):
    """The same call may well work in a moment."""

    seconds: float | None = None
    """How long the provider asked us to wait."""


class Unusable(TryAgain):
    """The reply cannot be used. The model may do better if it is given the `advice`."""

    def __init__(self, message: str, advice: str) -> None:
        super().__init__(message)
        self.advice = advice


class Empty(Unusable):
    def __init__(self) -> None:
        super().__init__(
            "The model returned nothing. Please try again.",
            "Your last reply was empty. Go on with the work, or give your answer.",
        )


class Overflow(ModelFailed):
    """The call may work with less history."""

    window: int | None = None
    """The true size of the window, if the server named it."""
