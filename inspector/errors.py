"""The errors that cuinspect raises. A compile that fails is a result, not one of these."""


class InspectorError(Exception):
    """The job could not be done. The message names the cause and, where there is one, the remedy."""


class InputError(InspectorError):
    """A file, option or name that the user gave cannot be used."""


class ToolkitError(InspectorError):
    """A program is missing, or cannot be used."""


class TimeLimitError(InspectorError):
    """A program did not finish in the time allowed."""


class FormatError(InspectorError):
    """An artifact is not what its format says that it must be."""

    def __init__(self, artifact: str, position: str, expected: str) -> None:
        super().__init__(f"{artifact}: {position}: expected {expected}")
