"""The 404 page. It is shown at any depth, so it carries its own style and finds its way home."""

import base64
import hashlib

from markupsafe import Markup

from ..assets import STATIC
from ..site import MANIFEST, Site


def add_pages(site: Site) -> None:
    script = (STATIC / "find-home.js").read_text(encoding="utf-8")
    page = site.templates.get_template("not_found.html").render(
        style=Markup((STATIC / "base.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        manifest=MANIFEST,
    )
    site.file("404.html", page.encode(), hashed=False)
