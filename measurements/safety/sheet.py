from .case_table import CaseTable as Sheet
from .case_table import blind_entries

__all__ = ["Sheet", "blind_entries"]
