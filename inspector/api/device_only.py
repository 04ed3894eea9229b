"""Inspects only the device code of a compile. This imports neither the host analysis nor the simulator."""

from msgspec.structs import replace

from inspector.analysis.device_side import DeviceSide, read_outlines
from inspector.analysis.source.libraries import Libraries
from inspector.api.compiling import Compiled
from inspector.model.capture import Note
from inspector.model.program import Inspection

_HOST_SKIPPED = Note("The host code was skipped, since this view does not need it.", "--strict checks it too.")


def inspect_device_code(compiled: Compiled) -> Inspection:
    libraries = Libraries(compiled.capture, compiled.outside_files)
    capture = replace(libraries.trimmed, host_preprocessed=None)
    inspection = libraries.limit(DeviceSide(capture, read_outlines(capture)).inspection)
    return replace(inspection, notes=(*compiled.notes, *capture.notes, _HOST_SKIPPED))
