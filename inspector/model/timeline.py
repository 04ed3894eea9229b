"""What a host function asks of the GPU, in order."""

from typing import Literal

EventKind = Literal["allocate", "free", "copy", "set", "launch", "sync", "other"]
Direction = Literal["host_to_device", "device_to_host", "device_to_device", "host_to_host"]
