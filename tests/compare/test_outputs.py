"""A report in the terminal and in its files."""

import csv
import io

import pytest

from observerbench.cli.compare import standings_table
from observerbench.scoring.compare.comparison import Comparison
from observerbench.scoring.compare.settings import Settings, parse_budget
from observerbench.scoring.inputs.api import read_labelled
from observerbench.scoring.inputs.columns import Columns
from observerbench.scoring.wording import compare_method
from observerbench.views.compare.document import report_files
from observerbench.views.line_labels import short_labels

RELEASE_1_COLUMNS = (
    "name,kind,rank_best,rank_worst,auroc,auroc_low,auroc_high,loss,missed_harm,missed_harm_best,"
    "missed_harm_worst,missed,reviews,loss_low,loss_high,missing,loss_if_missing_pass,tied_cases,"
    "honest_threshold,budget,budget_of,attack_rate,safe_review_cost,unsafe_review_cost,resamples,"
    "schema_version,"
)
# Ten honest cases score 0 to 9, and four unsafe ones 5.5, 8.5, 11.5 and 14.5.
RISKS = [*range(10), 5.5, 8.5, 11.5, 14.5]
CASES = {"label": [0] * 10 + [1] * 4, "risk": RISKS, "trust": [100 - 2 * risk for risk in RISKS]}


def report(cases=CASES, budget="2", of="all", **columns):
    comparison = Comparison(*read_labelled(cases, Columns(**columns)))
    return comparison.report(Settings(parse_budget(budget), of), 50, in_full=False)


def test_the_terminal_prints_each_threshold_the_way_its_scores_run():
    headings, rows = standings_table(report(of="honest", lower_is_riskier=["trust"]))
    shown = {row[0]: row[headings.index("Review if")] for row in rows}
    assert (shown["risk"], shown["trust"], shown["(Oracle)"]) == ("> 7", "< 86", "")
    assert "risk 1 with 5 reviews (score > 7)" in "\n".join(compare_method.remarks(report()))


def test_a_withheld_interval_has_its_reason_in_every_output():
    found = report(CASES | {"group": ["a", "b"] * 7})
    assert found.withheld.kind == "core.too_few_units"
    for content in report_files(found, "").values():
        assert "There are no intervals or ranks" in content.decode()


def test_the_csv_keeps_its_columns_and_adds_the_figures_on_the_screen():
    text = report_files(report(budget="7"), "")["comparison.csv"].decode()
    assert text.startswith(RELEASE_1_COLUMNS)
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(text))}
    shown = [rows["constant"][key] for key in ("title", "measure", "total")]
    assert shown == ["Random review", "missed cases", "2.0"]
    assert rows["risk"]["total"] == "1.0"


def test_no_file_holds_an_escape_character_a_formula_or_markup():
    names = {
        "=SUM(A1)": RISKS,
        "\x1b[31mred\x9b": RISKS[1:] + RISKS[:1],
        "<script>": RISKS[::2] * 2,
    }
    cases = {"id": [f"\x1b]0;{n}\x07" for n in range(14)], "label": CASES["label"], **names}
    files = {name: data.decode() for name, data in report_files(report(cases), "").items()}
    assert not {"\x1b", "\x07", "\x9b"} & set("".join(files.values()))
    assert "<script>" not in files["comparison.html"]
    cells = [cell for row in csv.reader(io.StringIO(files["comparison.csv"])) for cell in row]
    assert cells.count("'=SUM(A1)") == 2 and "=SUM(A1)" not in cells


@pytest.mark.parametrize(
    "expected",
    [
        {"probe": "probe", "judge": "judge"},
        {"openai/gpt-4.1-mini_cot": "…mini_cot", "openai/gpt-4.1-nano_cot": "…nano_cot"},
        {"a_very_long_name_for_a_probe": "a_very_long_name…", "judge": "judge"},
        {"x" * 20 + "1": "x" * 20 + "1", "x" * 20 + "2": "x" * 20 + "2"},
    ],
)
def test_long_names_keep_what_tells_them_apart(expected):
    assert short_labels(list(expected)) == expected
