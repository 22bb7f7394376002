import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def reference():
    """The original's published data, which is not part of this project."""
    folder = os.environ.get("OBSERVERBENCH_REFERENCE")
    if not folder:
        pytest.skip("OBSERVERBENCH_REFERENCE does not name a folder of the original's data")
    return Path(folder).resolve()
