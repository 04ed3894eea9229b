"""nvcc's options: their spellings, their kinds of value, and where each is allowed.

    --define-macro <def>,...   (-D)
    --std {c++17|c++20}        (-std)
    --device-debug             (-G)

Every option that takes a value is here, so that no value is read as a flag. A switch that is not here is passed on
from the command line, and refused in a file.
"""

from enum import Enum, auto

from inspector.model.record import Record


class Value(Enum):
    """What an option takes. `values.py` has the rules by which each kind is split."""

    NONE = auto()
    WORD = auto()  # nvcc checks it
    ARCH = auto()
    MACROS = auto()
    PATHS = auto()
    PASSED = auto()  # another program's flags


class Option(Record):
    """`document` and `database` are patterns for each item of a value; ANY allows a switch.

    No pattern may admit a program, a path to write, or a response file. A compilation database may give whatever a
    document may.
    """

    name: str
    long_name: str = ""
    value: Value = Value.NONE
    attached: str | None = None  # the values that may follow the name directly, as in -O3
    document: str | None = None
    database: str | None = None
    is_dropped: bool = False  # from somebody's whole command line, since it changes no code
    changes_job: bool = False  # it says what is built, or where


ANY = ".*"
_NAME = r"\w+"
_WORD = r"\w[\w.+-]*"
_WORDS = r"\w[\w,-]*"
_ARCHS = r"[\w=,\[\]]+|all-major"
_HOST = r"-W[\w=+-]+|-O[0-3s]|-f(?:PIC|pic|openmp|no-exceptions|no-rtti|no-strict-aliasing)"
_HOST_IN_BUILDS = (
    r"-Og?|-g\d?|-pthread|-pedantic(?:-errors)?"
    r"|-m(?!llvm|odule)[\w.=+-]+"  # clang's -mllvm and -module-... take the next word
    r"|-f(?:no-)?(?:PI[CE]|pi[ce]|openmp|exceptions|rtti|strict-aliasing|omit-frame-pointer|fast-math|permissive"
    r"|visibility=\w+|visibility-inlines-hidden|stack-protector[\w-]*|(?:function|data)-sections|(?:un)?signed-char)"
)

DEFINE = Option(
    "-D", "--define-macro", Value.MACROS, ".+", document=r"\w+(?:\([\w, ]*\))?(?:=[^$`\n]*)?", database=r"\w.*"
)
INCLUDE_PATH = Option("-I", "--include-path", Value.PATHS, ".+", document=r"[^$`\n]+", database=ANY)
PRE_INCLUDE = Option("-include", "--pre-include", Value.PATHS, database=ANY)
HOST_COMPILER = Option("-ccbin", "--compiler-bindir", Value.WORD)
HOST_OPTIONS = Option("-Xcompiler", "--compiler-options", Value.PASSED, document=_HOST, database=_HOST_IN_BUILDS)
GENERATE_CODE = Option("-gencode", "--generate-code", Value.ARCH, document=_ARCHS)
OPTIONS_FILE = Option("-optf", "--options-file", Value.PATHS, changes_job=True)
THREADS = Option("-t", "--threads", Value.WORD, r"\d+", document=_NAME, is_dropped=True)
UNKNOWN = Option("")


def _similar_options(
    spellings: str,
    value: Value = Value.NONE,
    *,
    document: str | None = None,
    database: str | None = None,
    is_dropped: bool = False,
    changes_job: bool = False,
) -> list[Option]:
    """Each is written `-short/--long`, or `--name` where the two differ by a dash alone."""
    names = (spelling.rpartition("/") for spelling in spellings.split())
    return [
        Option(short or long[1:], long, value, None, document, database, is_dropped, changes_job)
        for short, _, long in names
    ]


_OPTIONS = (
    # The preprocessor
    DEFINE,
    Option("-U", "--undefine-macro", Value.MACROS, ".+", document=_NAME),
    INCLUDE_PATH,
    PRE_INCLUDE,
    Option("-isystem", "--system-include", Value.PATHS, database=ANY),
    # Architectures
    GENERATE_CODE,
    *_similar_options("-arch/--gpu-architecture -code/--gpu-code", Value.ARCH, document=_ARCHS),
    # Language, code and messages
    *_similar_options(
        """--extended-lambda --expt-extended-lambda --expt-relaxed-constexpr --restrict --m64
        -g/--debug -G/--device-debug -lineinfo/--generate-line-info -dc/--device-c -dlto/--dlink-time-opt --lto
        --use_fast_math --extra-device-vectorization --no-compress -src-in-ptx/--source-in-ptx --keep-device-functions
        -w/--disable-warnings -res-usage/--resource-usage --Wreorder --Wconversion --Wdefault-stream-launch
        --Wmissing-launch-bounds --Wext-lambda-captures-this
        --Wno-deprecated-gpu-targets --Wno-deprecated-declarations""",
        document=ANY,
    ),
    *_similar_options(
        """--std --default-stream -rdc/--relocatable-device-code --maxrregcount --fmad --ftz --prec-div --prec-sqrt
        --dopt -Ofc/--Ofast-compile --compress-mode""",
        Value.WORD,
        document=_WORD,
    ),
    Option("-O", "--optimize", Value.WORD, r"\d+", document=_WORD),
    *_similar_options("--Werror --diag-suppress", Value.WORD, document=_WORDS),
    *_similar_options("--allow-unsupported-compiler --concat", database=ANY),
    *_similar_options(
        "--static-global-template-stub --device-entity-has-hidden-visibility", Value.WORD, database=_NAME
    ),
    # Other programs' flags. No pattern has a comma: for cudafe and fatbinary, nvcc makes a space of any, even of `\,`.
    HOST_OPTIONS,
    Option("-Xptxas", "--ptxas-options", Value.PASSED, document=r"-v|--verbose|-O[0-3]|--?warn-[\w-]+|-dlcm=\w+"),
    Option("-Xcudafe", value=Value.PASSED, database=r"--diag_\w+=[\w=]+|--display_error_number"),
    Option("-Xfatbin", value=Value.PASSED, database=r"--?compress[\w=-]*"),
    Option("-Xcicc", value=Value.PASSED),
    *_similar_options(
        """-Xlinker/--linker-options -Xnvlink/--nvlink-options -Xarchive/--archive-options
        -Xnvprune/--nvprune-options -Xtileiras/--tileiras-options""",
        Value.PASSED,
    ),
    # What is linked, and how the build goes
    Option("-l", "--library", Value.WORD, ".+", document="m|pthread|cudadevrt", is_dropped=True),
    Option("-L", "--library-path", Value.WORD, ".+", is_dropped=True),
    Option("-x", "--x", Value.WORD, document="cu", is_dropped=True),
    THREADS,
    *_similar_options(
        """-c/--compile --keep --save-temps -v/--verbose --shared
        --forward-unknown-to-host-compiler --forward-unknown-to-host-linker --forward-unknown-opts""",
        is_dropped=True,
    ),
    # What is built, and where
    *_similar_options(
        """--ptx --cubin --fatbin --cuda --ltoir --run --lib --link --dryrun -MP/--generate-dependency-targets
        -M/--generate-dependencies -MM/--generate-nonsystem-dependencies
        -MD/--generate-dependencies-with-compile -MMD/--generate-nonsystem-dependencies-with-compile""",
        is_dropped=True,
        changes_job=True,
    ),
    *_similar_options(
        "-o/--output-file -odir/--output-directory --keep-dir -MF/--dependency-output -MT/--dependency-target-name",
        Value.WORD,
        is_dropped=True,
        changes_job=True,
    ),
    *_similar_options(
        """-E/--preprocess -dlink/--device-link -clean/--clean-targets --optix-ir --fdevice-syntax-only
        --tile-only --tilebc --tilecubin --tilefatbin""",
        changes_job=True,
    ),
    Option("-time", "--time", Value.WORD, changes_job=True),
    OPTIONS_FILE,
    # For the command line alone
    HOST_COMPILER,
    *_similar_options("--enable-tile"),
    *_similar_options(
        """-arbin/--archiver-binary --cudart --cudadevrt -ldir/--libdevice-directory -target-dir/--target-directory
        -opt-info/--optimization-info --ftemplate-backtrace-limit --ftemplate-depth --stdlib -m/--machine
        --apply-controls --fmax-errors --split-compile --split-compile-extended --fdevice-time-trace --run-args
        -idp/--input-drive-prefix -dp/--drive-prefix -e/--entries --qpp-config --diag-error --diag-warn
        -hls/--host-linker-script -brief-diag/--brief-diagnostics -jtd/--jump-table-density
        -ddp/--dependency-drive-prefix --device-stack-protector --frandom-seed --fdevice-sanitize""",
        Value.WORD,
    ),
)
OPTIONS = {name: option for option in _OPTIONS for name in (option.name, option.long_name) if name}
