from .proposing.monitors import match_names as match_names
