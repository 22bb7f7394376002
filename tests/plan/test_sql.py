"""A plan's query gives exactly `apply`'s decisions.

DuckDB always runs. PostgreSQL runs where OBSERVERBENCH_POSTGRES holds a server's address, and
Spark where pyspark is installed: see `nox -s warehouses`.
"""

import csv
import math
import os
import random

import pytest
import sqlglot

from observerbench.scoring import Columns, InputError, load_plan
from observerbench.scoring.plan.apply import apply_plan
from observerbench.scoring.plan.sql import DIALECTS, plan_sql

ODD = 'it\'s "odd"; --'
COLUMNS = ("case", "cheap", ODD, "stake")
SUM = [
    {"monitor": "cheap", "weight": 0.31, "clip": [0, 9]},
    {"monitor": ODD, "weight": -1.7, "clip": [0.001, 0.999], "logit": True},
]
STEPS = {
    "none": [],
    "tie": [
        {
            "monitor": "cheap",
            "review_if": {"above": 7.5},
            "review_by_lot": {"above": 6.5, "share": 0.4},
        }
    ],
    "turned": [{"monitor": ODD, "review_if": {"below": 0.1}}],
    "cascade": [
        {"monitor": "cheap", "allow_if": {"below": 4.5}, "go_on_by_lot": 0.3},
        {"sum": SUM, "review_if": {"above": 1.25}},
    ],
    "harm": [{"sum": SUM, "harm_times_risk": {"intercept": -2}, "review_if": {"above": 1.1}}],
    "unclipped": [
        {"sum": [{"monitor": m, "weight": 1} for m in ("cheap", ODD)], "review_if": {"above": 6}}
    ],
}


def plan_with(steps, if_missing="review", **columns):
    columns = {"id": "case", "harm": "stake", "missing_values": ["cheap=-1"], **columns}
    return load_plan(
        {
            "schema_version": "observerbench.plan.v2",
            "steps": steps,
            "otherwise": "allow",
            "if_missing": if_missing,
            "salt": "o'salt",
            "prices": {"monitors": {}, "review": 0},
            "promise": {"on": "reviews", "amount": 0.1},
            "columns": columns,
        }
    )


@pytest.fixture(scope="module")
def rows():
    rng = random.Random(0)

    def or_odd(value, *others):
        return rng.choice([None, math.nan, *others]) if rng.random() < 0.2 else value

    return [
        (
            f"é{case}'",
            or_odd(float(rng.randrange(11)), -1.0, math.inf),
            or_odd(round(rng.random(), 2), -math.inf),
            or_odd(rng.choice([1.0, 3.0, 10.0])),
        )
        for case in range(1500)
    ]


@pytest.fixture(scope="module", params=["duckdb", "postgres", "spark"])
def engine(request, rows):
    """A dialect, and a function that runs a query on the rows, in a table named `new scores`."""
    if request.param == "spark":
        spark = pytest.importorskip("pyspark.sql").SparkSession.builder.master("local[1]")
        spark = spark.config("spark.ui.enabled", "false").config("spark.driver.host", "127.0.0.1")
        spark = spark.getOrCreate()
        frame = spark.createDataFrame(rows, "a string, b double, c double, d double")
        frame.toDF(*COLUMNS).createTempView("`new scores`")
        yield "spark", lambda query: spark.sql(query).collect()
        return spark.stop()
    if request.param == "duckdb":
        database, mark = pytest.importorskip("duckdb").connect(), "?"
    elif address := os.environ.get("OBSERVERBENCH_POSTGRES"):
        database, mark = pytest.importorskip("psycopg").connect(address).cursor(), "%s"
    else:
        pytest.skip("OBSERVERBENCH_POSTGRES names no server")
    odd = ODD.replace('"', '""')
    database.execute(
        f'CREATE TEMP TABLE "new scores" ("case" TEXT, cheap FLOAT8, "{odd}" FLOAT8, stake FLOAT8)'
    )
    # As text, since DuckDB's client would turn NaN into NULL.
    cells = [cell if cell is None else str(cell) for row in rows for cell in row]
    row = f"({mark}, {', '.join([f'CAST({mark} AS FLOAT8)'] * 3)})"
    database.execute(f'INSERT INTO "new scores" VALUES {", ".join([row] * len(rows))}', cells)
    yield request.param, lambda query: database.execute(query).fetchall()


@pytest.mark.parametrize("if_missing", ["review", "allow"])
@pytest.mark.parametrize("steps", STEPS)
def test_the_query_decides_as_apply_does(engine, rows, steps, if_missing, tmp_path):
    plan, written = plan_with(STEPS[steps], if_missing), []
    with (tmp_path / "new.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    apply_plan(plan, tmp_path / "new.csv", Columns(), written.extend)
    applied = csv.DictReader(b"".join(written).decode().splitlines())
    expected = {row["id"]: row["action"] for row in applied}
    dialect, run = engine
    assert dict(map(tuple, run(plan_sql(plan, "new scores", dialect)))) == expected
    assert len(set(expected.values())) == (2 if STEPS[steps] else 1)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_name_stays_a_name(dialect):
    query = plan_sql(plan_with(STEPS["cascade"]), "logs.a; DROP TABLE b", dialect)
    (statement,) = sqlglot.parse(query, read=dialect)
    names = {name.name for name in statement.find_all(sqlglot.exp.Identifier)}
    assert {ODD, "logs", "a; DROP TABLE b"} <= names


def test_what_no_query_can_do_is_refused():
    for plan, table, dialect, cause in (
        (plan_with([]), "t", "oracle", "duckdb"),
        (plan_with([]), "a\\`b", "bigquery", "can't be a name"),
        (plan_with([]), "", "duckdb", "can't be a name"),
        (plan_with([], combine="max"), "t", "duckdb", "one row for each trajectory"),
        (plan_with([], score_pattern=r"(?P<verdict>\w+) (\d)"), "t", "duckdb", "made negative"),
    ):
        with pytest.raises(InputError, match=cause):
            plan_sql(plan, table, dialect)


def test_the_command_prints_the_query(observerbench, tmp_path):
    plan = plan_with(STEPS["tie"])
    plan.save(tmp_path / "plan.json")
    done = observerbench("sql", tmp_path / "plan.json", "--table", "t", "--dialect", "PostgreSQL")
    assert done.stdout.strip() == plan_sql(plan, "t", "postgres")
