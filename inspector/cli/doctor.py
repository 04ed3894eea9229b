"""cuinspect doctor"""

import sys
from pathlib import Path

import click

from inspector.api.options import toolkit_option
from inspector.cli.console import echo
from inspector.cli.options import COULD_NOT
from inspector.render.printable import printable


@click.command()
@toolkit_option
def doctor(toolkit: Path | None) -> None:
    """Check the CUDA toolkit and the host compiler, and say how to install what is missing."""
    from inspector.toolchain.health import iter_checks

    is_usable = True
    for check in iter_checks(toolkit):
        state = click.style("ok     ", fg="green") if check.is_fine else click.style("missing", fg="red")
        echo(f"{state}  {check.subject:<14} {printable(check.text)}", styled=True)
        is_usable &= check.is_fine or check.is_optional
    sys.exit(0 if is_usable else COULD_NOT)
