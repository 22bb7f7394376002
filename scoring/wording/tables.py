"""What a table's reader assumed or left out."""


def windows_encoding(file: str) -> str:
    return (
        f"{file} is not UTF-8, so its encoding was taken for Windows-1252. "
        "If its text looks wrong, save it as UTF-8."
    )


def sheet_passed_over(sheet: str) -> str:
    return f"Passed over {sheet}: a sheet needs two columns, such as an ID and a score."
