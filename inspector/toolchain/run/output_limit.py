"""A script: runs a program and passes on the first bytes that it prints. One byte too many ends it.

python output_limit.py LIMIT PROGRAM
"""

import os
import signal
import subprocess
import sys


def main(limit: int, program: str) -> None:
    process = subprocess.Popen([program], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert process.stdout
    printed = process.stdout.read(limit + 1)
    sys.stdout.buffer.write(printed)
    sys.stdout.flush()
    print(process.wait() if len(printed) <= limit else "", end="", file=sys.stderr, flush=True)
    os.killpg(0, signal.SIGKILL)  # the workspace gave this script a group of its own; nothing in it may live on


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
