"""Every format that a table may have. To add one, write its module and list it here."""

from . import delimited, json_rows, parquet, workbook

# The first that recognises a file reads it. Any text can be taken for CSV, so that comes last.
FORMATS = (
    workbook.EXCEL,
    parquet.PARQUET,
    json_rows.JSON_LINES,
    json_rows.JSON,
    delimited.CSV,
)
# The files of a folder that are read, on the command line and on the page.
SUFFIXES = (*(suffix for format in FORMATS for suffix in format.suffixes), ".gz")
