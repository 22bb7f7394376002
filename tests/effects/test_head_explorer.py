"""The explorer's sentences and figures, against cube.csv and the committed predictions."""

import csv
import random
import re
from pathlib import Path

import pytest

from observerbench.builder.build import draft_site
from observerbench.builder.pages import heads as pages
from observerbench.scoring import load_task
from observerbench.views import heads


@pytest.fixture(scope="module")
def task():
    return load_task("ioi_gpt2")


def column(path, key, value):
    with path.open(encoding="utf-8") as file:
        return {row[key]: row[value] for row in csv.DictReader(file)}


def shown(task, mask):
    regions = heads.render(task, heads.state_of(mask))
    return {name: re.sub("<.*?>", " ", html).replace("−", "-") for name, html in regions.items()}


def figures(text):
    return [float(found) for found in re.findall(r"-?\d+\.\d\d\b", text)]


def test_its_observers_are_the_boards(task):
    query, mask = next(iter(column(task.folder / "queries.csv", "query_id", "mask_bits").items()))
    cube = heads.load_cube(task)
    assert len(cube.observers) == 6
    for name, title in cube.titles.items():
        saved = task.folder / "entries" / name / "predictions-b160.csv"
        expected = float(column(saved, "query_id", "predicted_effect")[query])
        row = shown(task, mask)["predictions"].rpartition(title)[2]
        assert figures(row)[0] == pytest.approx(expected, abs=0.0051)


def test_its_sentences_are_true_of_the_cube(task):
    cube = column(task.folder / "cube.csv", "mask_bits", "mean_effect")
    effect = {int(mask, 2): float(value) for mask, value in cube.items()}
    clean = task.notes["clean"]["test"]["mean_margin"]
    for mask in [0, 8191, 8190, *random.Random(0).sample(range(8192), 100)]:
        text = shown(task, f"{mask:013b}")
        assert ("falls" in text["answer"]) == (effect[mask] >= 0.01)
        assert ("rises" in text["answer"]) == (effect[mask] <= -0.01)
        assert pytest.approx(clean - effect[mask], abs=0.0051) in figures(text["answer"])
        if mask and mask.bit_count() < 12:
            worth = [effect[8191 - mask], effect[8191] - effect[mask]]
            said = re.findall(r"(raise|lower)e?d? (?:the lead|it) by (\d+\.\d\d)", text["answer"])
            signed = [float(size) * (1 if verb == "raise" else -1) for verb, size in said]
            assert signed == pytest.approx(worth, abs=0.0051)
        gains = {
            label[2:]: effect[mask | bit] - effect[mask] - effect[bit]
            for place, label in enumerate(task.settings["heads"])
            if not mask & (bit := 4096 >> place)
        }
        best = [max(gains, key=gains.get)] if max(gains.values(), default=0) >= 0.01 else []
        assert re.findall(r"Head (\S+) steps in most", text["repair"]) == best


@pytest.mark.parametrize("name", ["ioi_gpt2", "greater_than_gpt2", "induction_copy_gpt2"])
def test_the_title_names_the_least_miss_in_the_table(name):
    task = load_task(name)
    count = len(task.settings["heads"])
    assert heads.has_cube(task)
    for mask in [*(1 << place for place in range(count)), *range(3, 2**count, 97)]:
        html = heads.render(task, heads.state_of(f"{mask:0{count}b}"))["predictions"]
        rows = re.findall(r'<th scope="row">([^<]*)</th>.*?>([\d.]*)</td>\s*</tr>', html, re.S)
        misses = {title: float(miss) for title, miss in rows if miss}
        title = re.search("<figcaption>(.*?)<small>", html, re.S)[1]
        named = [one for one in misses if one in title]
        assert named == [one for one in misses if misses[one] == min(misses.values())]


def test_a_users_own_site_has_an_explorer_for_a_task_of_an_earlier_release():
    site = draft_site([Path(__file__).parents[1] / "saved/1.1/prompts_effect_task"], only=True)
    pages.add_pages(site)
    page = site.files["leaderboards/prompts_effect_task/switches/index.html"].decode()
    assert re.findall(r'aria-label="Switch off component (.*?)"', page) == ["2.1", "mlp1", "1.0"]
    assert "With 1 component off, the right answer’s lead" in page
