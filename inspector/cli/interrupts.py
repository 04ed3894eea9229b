"""Ctrl-C, `kill` and a closed terminal all end the command in one way: with no compiler and no folder left behind."""

import os
import signal
import threading
from collections.abc import Callable

INTERRUPTED = 130
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 2


def catch_interrupts() -> None:
    _handle_with(_interrupt)


def _handle_with(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as `nohup` leaves SIGHUP
            signal.signal(number, handler)


def _interrupt(*_: object) -> None:
    _handle_with(_hurry)
    raise KeyboardInterrupt


def _hurry(*_: object) -> None:
    """A second exception would break off the cleaning up. That gets a moment more, and no longer."""
    _handle_with(signal.SIG_IGN)
    timer = threading.Timer(_GRACE_SECONDS, _leave)
    timer.daemon = True
    timer.start()


def _leave() -> None:
    from inspector.toolchain.process import Workspace

    with Workspace.all_stopped():
        os._exit(INTERRUPTED)
