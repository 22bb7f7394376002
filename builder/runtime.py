"""What the browser runs: Pyodide, `scoring`, numpy and Plotly. No download is committed."""

from pathlib import Path

from ..scoring.archives import unzip
from .bytecode import PYTHON_VERSION, importable_zip
from .downloads import Pin, npm_files, wheel

PYODIDE = Pin(
    "pyodide", "314.0.8", "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb"
)
PLOTLY = Pin(
    "plotly.js-basic-dist-min",
    "4.1.1",
    "ea907f854b6cec4f6a2fa71540ec019a21ed2c61e6a109ddd5c072103a96eed0",
)
NUMPY = Pin("numpy", "2.6.0rc1", "e716de8a724cf127b8a0accf200d13cc1f985021dfa99894085ea60c16755da8")
WHEEL_PLATFORM = "pyemscripten_2026_0_wasm32"

STANDARD_LIBRARY = "python_stdlib.zip"
PYODIDE_FILES = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "pyodide-lock.json",
    STANDARD_LIBRARY,
)
# Each needs what a worker lacks (sockets, processes, a terminal) or is a tool run on source files.
LEFT_OUT = (
    "_pyrepl/",
    "compileall.py",
    "ftplib.py",
    "http/server.py",
    "imaplib.py",
    "mailbox.py",
    "modulefinder.py",
    "multiprocessing/",
    "pickletools.py",
    "poplib.py",
    "pyclbr.py",
    "smtplib.py",
    "tabnanny.py",
    "trace.py",
    "wsgiref/",
    "xmlrpc/",
    "zipapp.py",
)
NEEDED_BY_HELP = ("_pyrepl/", "_pyrepl/__init__.py", "_pyrepl/pager.py")
PROJECT = Path(__file__).parent.parent


def stock_runtime_files() -> dict[str, bytes]:
    """Pyodide as published, by file name."""
    return npm_files(PYODIDE, PYODIDE_FILES)


def runtime_files() -> dict[str, bytes]:
    """Pyodide as the site serves it, with its standard library pruned and precompiled."""
    files = stock_runtime_files()
    modules = {
        name: source
        for name, source in unzip(files[STANDARD_LIBRARY]).items()
        if name in NEEDED_BY_HELP or not name.startswith(LEFT_OUT)
    }
    return {**files, STANDARD_LIBRARY: importable_zip("stdlib", modules)}


def scoring_archive() -> bytes:
    """A zip that gives `observerbench.scoring` and `observerbench.views` once it is on sys.path."""
    sources = {"observerbench/__init__.py": b""}
    for package in ("scoring", "views"):
        for path in (PROJECT / package).rglob("[!.]*"):
            inside = path.relative_to(PROJECT)
            if path.is_file() and "__pycache__" not in inside.parts:
                sources[f"observerbench/{inside.as_posix()}"] = path.read_bytes()
    return importable_zip("scoring", sources)


def numpy_wheel() -> bytes:
    return wheel(NUMPY, WHEEL_PLATFORM, PYTHON_VERSION)


def plotly_bundle() -> bytes:
    return npm_files(PLOTLY, ["plotly-basic.min.js"])["plotly-basic.min.js"]
