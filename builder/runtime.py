"""What the browser runs: Pyodide, our own code and its libraries. No download is committed."""

from pathlib import Path

import jinja2

from ..scoring.storage.archives import unzip, zip_bytes
from ..scoring.storage.files import json_bytes, sha256
from ..views.libraries import MONITORS, is_about_monitors
from ..views.rendering import TEMPLATES, new_environment
from .bytecode import PYTHON_VERSION, importable_zip, is_whole_zip
from .packages import Pin, cached, npm_files, wheel

PYODIDE = Pin(
    "pyodide", "314.0.8", "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb"
)
PLOTLY = Pin(
    "plotly.js-basic-dist-min",
    "4.1.1",
    "ea907f854b6cec4f6a2fa71540ec019a21ed2c61e6a109ddd5c072103a96eed0",
)
NUMPY = Pin("numpy", "2.6.0rc1", "e716de8a724cf127b8a0accf200d13cc1f985021dfa99894085ea60c16755da8")
JINJA = Pin("jinja2", "3.1.6", "85ece4451f492d0c13c5dd7c13a64681a86afae63a5f347908daf103ce6d2f67")
MARKUPSAFE = Pin(
    "markupsafe", "3.0.4", "a8e9f292fcda89b324f2f5c91d13f1424a153e40fc2756f38ee23b15835ff300"
)
SOUP = Pin(
    "beautifulsoup4", "4.15.0", "d6f88de62e1d4e38ecb1077eb9724cd0eff29d2a08ca16a401e9b9e93f117cf9"
)
SOUPSIEVE = Pin(
    "soupsieve", "4.1.6", "85558f511c7d71e6695637939f3ff5997d54100abeca44df0d02903fe9368808"
)
TYPING_EXTENSIONS = Pin(
    "typing-extensions",
    "4.16.0",
    "481caa481374e813c1b176ada14e97f1f67a4539ce9cfeb3f350d78d6370c2e8",
)
CALAMINE = Pin(
    "python-calamine", "0.11.0", "8cb9411f6507e603e0591ee763bd2fc7450e3ebd4f679bec089d89cdefad7e59"
)
ARRO3_CORE = Pin(
    "arro3-core", "0.9.1", "32a82f36b3ff5d5ceffd3a04665e09514ce115e1be56eb05ec8982daa99976d6"
)
ARRO3_COMPUTE = Pin(
    "arro3-compute", "0.9.1", "26f08f71bddcba52e0f2185ffc19fb82ea46bfa1c6ca65fd6263be76407552d3"
)
ARRO3_IO = Pin(
    "arro3-io", "0.9.1", "f6fd48752fbd0f89c566354f848dacd21aa15894268dc8b6780d207f07aece16"
)
# By the name that Python imports. The browser downloads each at its first import.
LIBRARIES: dict[str, list[Pin]] = {
    MONITORS: [],
    "numpy": [NUMPY],
    "bs4": [SOUP, SOUPSIEVE, TYPING_EXTENSIONS],
    "python_calamine": [CALAMINE],
    "arro3": [ARRO3_CORE, ARRO3_COMPUTE, ARRO3_IO],
}
WHEEL_PLATFORM = "pyemscripten_2026_0_wasm32"

STANDARD_LIBRARY = "python_stdlib.zip"
PYODIDE_FILES = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "pyodide-lock.json",
    STANDARD_LIBRARY,
)
# Each needs what a worker lacks (sockets, processes, a terminal), is a tool run on source files,
# or is the Python twin of a module that is built in.
LEFT_OUT = (
    "_pydatetime.py",
    "_pyio.py",
    "_pyrepl/",
    "bdb.py",
    "compileall.py",
    "concurrent/futures/process.py",
    "doctest.py",
    "ftplib.py",
    "http/cookie",
    "http/server.py",
    "imaplib.py",
    "logging/config.py",
    "logging/handlers.py",
    "mailbox.py",
    "modulefinder.py",
    "multiprocessing/",
    "pdb.py",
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
    sources = {"observerbench/__init__.py": b"", **_compiled_templates(), **_own_sources(False)}
    # MarkupSafe has no wheel for the browser, and works from the Python files of any other.
    for pin, platform in ((JINJA, WHEEL_PLATFORM), (MARKUPSAFE, "manylinux_2_28_x86_64")):
        files = unzip(wheel(pin, platform, PYTHON_VERSION)).items()
        sources |= {name: data for name, data in files if name.endswith(".py") or "LICENSE" in name}
    return importable_zip("scoring", sources)


def _own_sources(about_monitors: bool) -> dict[str, bytes]:
    """The modules that only the Compare page needs, or all the others."""
    sources = {}
    for package in ("scoring", "views"):
        for path in (PROJECT / package).rglob("[!.]*"):
            inside = Path("observerbench", path.relative_to(PROJECT))
            wanted = is_about_monitors(".".join(inside.parts)) == about_monitors
            if wanted and path.is_file() and "__pycache__" not in inside.parts:
                sources[inside.as_posix()] = path.read_bytes()
    return sources


def _compiled_templates() -> dict[str, bytes]:
    """Every template that isn't a whole page, as the module that views/rendering.py loads."""
    environment, modules = new_environment(), {}
    for name in environment.list_templates(["html"]):
        source = (TEMPLATES / name).read_text(encoding="utf-8")
        if not source.startswith('{% extends "base.html" %}'):
            module = f"observerbench/templates/{jinja2.ModuleLoader.get_module_filename(name)}"
            modules[module] = (source, name)

    def compile_all() -> bytes:
        return zip_bytes(
            {
                module: environment.compile(source, name, name, True, True).encode()
                for module, (source, name) in modules.items()
            }
        )

    settings = (PROJECT / "views" / "rendering.py").read_text(encoding="utf-8")
    key = sha256(json_bytes([jinja2.__version__, settings, modules]))[:16]
    return unzip(cached(f"scoring-templates-{key}.zip", compile_all, is_whole_zip))


def library_archive(name: str) -> bytes:
    """One of LIBRARIES as a zip of what belongs in site-packages."""
    if name == MONITORS:
        return importable_zip(name, _own_sources(True))
    files = {
        path: data
        for pin in LIBRARIES[name]
        for path, data in unzip(wheel(pin, WHEEL_PLATFORM, PYTHON_VERSION)).items()
        if "/tests/" not in path and not path.endswith((".pyi", ".h", ".a", "/"))
    }
    return importable_zip(name, files)


def plotly_bundle() -> bytes:
    return npm_files(PLOTLY, ["plotly-basic.min.js"])["plotly-basic.min.js"]
