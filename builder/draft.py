# Going: import from assembly.
from .assembly import MANIFEST, NAVIGATION, Site, model_name

__all__ = ["MANIFEST", "NAVIGATION", "Site", "model_name"]
