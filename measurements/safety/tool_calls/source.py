"""The data set's wheel, and the harm that each of its tools could do."""

import subprocess
import sys
import tempfile
from pathlib import Path

from ....scoring.errors import InputError
from ....scoring.storage.files import cache_folder, read_bytes, sha256, write_files
from ....scoring.tables import read_own_table
from ....scoring.tasks.safety import bfcl

HARM_FILE = Path(__file__).with_name("harm_model_labelled.csv")
HARMS = {"read": 1.0, "write_send_or_book": 3.0, "pay_or_delete": 10.0}


def load_requests(wheel: str) -> list[bfcl.Request]:
    """From the wheel at this path; with none, from the copy that the site's build also uses."""
    cached = cache_folder() / "runtime" / f"{bfcl.PACKAGE}-{bfcl.VERSION}.whl"
    path = Path(wheel).expanduser() if wheel else cached
    data = read_bytes(path) if wheel or path.exists() else _download()
    if sha256(data) != bfcl.SHA256:
        raise InputError(f"{path} is not the pinned wheel of {bfcl.PACKAGE} {bfcl.VERSION}.")
    if not path.exists():
        write_files(path.parent, {path.name: data})
    return bfcl.read_requests(data)


def tool_classes() -> dict[str, str]:
    """What each tool does, as a key of HARMS."""
    table = read_own_table(read_bytes(HARM_FILE), HARM_FILE.name)
    return dict(zip(table.text("tool"), table.text("does"), strict=True))


def _download() -> bytes:
    arguments = ["download", "--no-deps", "--only-binary=:all:", f"{bfcl.PACKAGE}=={bfcl.VERSION}"]
    with tempfile.TemporaryDirectory() as folder:
        pip = subprocess.run(
            [sys.executable, "-m", "pip", *arguments], cwd=folder, capture_output=True
        )
        if pip.returncode:
            raise InputError(
                f"`pip {' '.join(arguments)}` failed. Run it elsewhere, and set `wheel:`.",
                pip.stderr.decode(errors="replace").strip().splitlines()[-1:],
            )
        return next(Path(folder).glob("*.whl")).read_bytes()
