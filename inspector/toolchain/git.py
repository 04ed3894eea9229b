"""Reads files from a git revision.

Nothing is written. git runs no program that the repository configures: the commands used here have no hooks or filters,
and the options below turn off the rest.
"""

import io
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from inspector.errors import InputError, TimeLimitError, ToolkitError
from inspector.model.record import Record

_OPTIONS = ("--no-pager", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# A partial clone would fetch a missing object, through the commands that its configuration names.
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
_SET_FOR_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
_SHALLOW = "A shallow clone, as CI makes, may have to fetch it first."
_LINK, _SUBMODULE = "120000", "160000"


class Blob(Record):
    path: Path  # where the work tree would have it
    repository: Path  # or the submodule that holds it
    digest: str
    is_link: bool


class Revision:
    def __init__(self, name: str, within: Path, timeout: float) -> None:
        """`within` is any folder of the work tree."""
        self.name, self._timeout = name, timeout
        top = self._git(within, "rev-parse", "--show-toplevel")
        if top.returncode:
            raise InputError(f"--base needs a git work tree. In {within}, git says: {_error_message(top)}")
        self.root = Path(os.fsdecode(top.stdout.removesuffix(b"\n"))).resolve()
        self.blobs = {blob.path: blob for blob in self._iter_blobs(self.root, self._resolve(name))}

    def _resolve(self, name: str) -> str:
        """As for `git diff`, `A...B` means the merge base of the two, and an omitted end means HEAD."""
        left, dots, right = name.partition("...")
        if not dots or name.startswith(":/"):
            return self._commit(name)
        base = self._git(self.root, "merge-base", self._commit(left or "HEAD"), self._commit(right or "HEAD"))
        if base.returncode:
            raise InputError(f"--base {name}: the two revisions have no common ancestor. {_SHALLOW}")
        return base.stdout.decode().strip()

    def _commit(self, name: str) -> str:
        """It takes two steps, since a suffix would become part of the pattern in `:/text`."""
        for suffix in ("", "^{commit}"):
            found = self._git(self.root, "rev-parse", "--verify", "--quiet", "--end-of-options", name + suffix)
            if found.returncode or name.startswith("^"):
                raise InputError(f"--base {self.name}: the repository in {self.root} has no such revision. {_SHALLOW}")
            name = found.stdout.decode().strip()
        return name

    def _iter_blobs(self, repository: Path, commit: str) -> Iterator[Blob]:
        listing = self._git(repository, "ls-tree", "-r", "-z", "--full-tree", commit)
        if listing.returncode:
            raise InputError(
                f"--base {self.name}: {repository} lacks commit {commit[:12]} or its files. Fetch it first."
            )
        for row in filter(None, listing.stdout.split(b"\0")):
            head, _, name = os.fsdecode(row).partition("\t")
            mode, _, digest = head.split()
            if {"", ".", ".."} & set(name.split("/")):
                raise InputError(f"--base {self.name}: the revision is damaged: it holds the path {name!r}.")
            if mode != _SUBMODULE:
                yield Blob(repository / name, repository, digest, mode == _LINK)
            elif (repository / name / ".git").exists():
                yield from self._iter_blobs(repository / name, digest)

    def iter_contents(self, blobs: Sequence[Blob]) -> Iterator[tuple[Blob, bytes]]:
        for repository, group in groupby(sorted(blobs, key=_repository), key=_repository):
            wanted = list(group)
            asked = "".join(f"{blob.digest}\n" for blob in wanted)
            answers = io.BytesIO(self._git(repository, "cat-file", "--batch", given=asked.encode()).stdout)
            for blob in wanted:
                head = answers.readline().split()
                if head[1:2] != [b"blob"]:
                    name = blob.path.relative_to(self.root)
                    raise InputError(f"--base {self.name}: this clone lacks {name} of that revision. Fetch it first.")
                yield blob, answers.read(int(head[2]) + 1)[:-1]

    def ignored(self, paths: Iterable[Path]) -> set[Path]:
        """Returns those of `paths` that git ignores, such as build outputs. It never ignores a tracked file."""
        listing = self._git(self.root, "ls-files", "-z", "--recurse-submodules").stdout
        tracked = {self.root / os.fsdecode(name) for name in listing.split(b"\0")}
        asked = b"".join(os.fsencode(path) + b"\0" for path in paths if path not in tracked)
        answer = self._git(self.root, "check-ignore", "--no-index", "-z", "--stdin", given=asked).stdout
        return {Path(os.fsdecode(name)) for name in answer.split(b"\0") if name}

    def _git(self, folder: Path, *words: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        if not (git := shutil.which("git")):
            raise ToolkitError("--base needs git, which is not on PATH.")
        environment = {name: value for name, value in os.environ.items() if name not in _SET_FOR_HOOKS} | _ENVIRONMENT
        try:
            return subprocess.run(
                [Path(git).absolute(), *_OPTIONS, *words],
                cwd=folder,
                env=environment,
                input=given,
                capture_output=True,
                timeout=self._timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise TimeLimitError(f"git did not finish within {self._timeout:g} s. Allow more with --timeout.") from None


def _repository(blob: Blob) -> Path:
    return blob.repository


def _error_message(result: subprocess.CompletedProcess[bytes]) -> str:
    return result.stderr.decode(errors="replace").partition("\n")[0].removeprefix("fatal: ") + "."
