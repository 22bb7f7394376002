# mypy: ignore-errors
"""For callers that have yet to take `Report`."""


class Answer(str):
    """Carries the typed report inside its dict."""


def as_dict(report):
    found = report.to_json()
    found["answer"] = Answer(report.answer)
    found["answer"].report = report
    return found


def typed(report):
    return report["answer"].report if isinstance(report, dict) else report
