"""The errors that cuinspect raises. A failed compile is not an error: it is reported in the result."""


class InspectorError(Exception):
    """The command could not be carried out. The message gives the cause and, where there is one, the fix."""


class InputError(InspectorError):
    """A file, option or name that the user gave cannot be used."""


class ToolkitError(InspectorError):
    """A program is missing, or cannot be used."""


class TimeLimitError(InspectorError):
    """A program did not finish in the time allowed."""


class FormatError(InspectorError):
    """A file is damaged, or does not follow its format."""

    def __init__(self, artifact: str, position: str, expected: str) -> None:
        super().__init__(f"{artifact}: {position}: expected {expected}")
