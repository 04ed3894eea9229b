"""The ways in which a runtime call can end without succeeding."""

from inspector.model.capture import Note


class CudaError(Exception):
    """The call returns this `cudaError_t` to the program."""

    def __init__(self, name: str = "cudaErrorInvalidValue") -> None:
        super().__init__(name)
        self.name = name


class NotReadyError(CudaError):
    """Unlike other errors, it does not become the thread's last error."""

    def __init__(self) -> None:
        super().__init__("cudaErrorNotReady")


class RunStoppedError(Exception):
    """The program cannot be simulated any further."""

    def __init__(self, note: Note, unsupported: str | None = None) -> None:
        super().__init__(str(note))
        self.note = note
        self.unsupported = unsupported


def unsupported(name: str, place: object = None) -> RunStoppedError:
    where = f" at {place}" if place else ""
    return RunStoppedError(Note(f"The run stopped{where}: the simulator does not support `{name}`."), name)
