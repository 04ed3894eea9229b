"""Handles Ctrl-C, `kill` and a closed terminal, so that no compiler or temporary folder is left behind."""

import os
import signal
import threading
from collections.abc import Callable

INTERRUPTED = 130
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_GRACE_SECONDS = 2


def catch_interrupts() -> None:
    _handle_with(_interrupt)


def _handle_with(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as `nohup` leaves SIGHUP
            signal.signal(number, handler)


def _interrupt(*_: object) -> None:
    _handle_with(_second_interrupt)
    raise KeyboardInterrupt


def _second_interrupt(*_: object) -> None:
    """Handles a second signal: the clean-up gets a short grace period instead of another exception."""
    _handle_with(signal.SIG_IGN)
    timer = threading.Timer(_GRACE_SECONDS, _exit_now)
    timer.daemon = True
    timer.start()


def _exit_now() -> None:
    from inspector.toolchain.process import Workspace

    with Workspace.all_stopped():
        os._exit(INTERRUPTED)
