"""Zip files that are the same, byte for byte, whenever their contents are."""

import io
import zipfile
from collections.abc import Mapping


def zip_bytes(files: Mapping[str, bytes], compression: int = zipfile.ZIP_DEFLATED) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in sorted(files.items()):
            member = zipfile.ZipInfo(name)
            member.create_system = 3
            member.external_attr = (0o40755 if member.is_dir() else 0o100644) << 16
            archive.writestr(member, data, compression)
    return buffer.getvalue()


def unzip(data: bytes) -> dict[str, bytes]:
    """Every file of a zip that we trust: no limit is put on what it expands to."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
