import json
import random

import pytest
from jsonschema import Draft202012Validator

from observerbench.scoring.tasks.cards import card_formats, card_problems
from observerbench.scoring.tasks.submissions.schemas import card_schema, schema_files

VALUES = [
    *(None, True, False, 0, 2, 2.0, -1, 0.5, "", " \n", "\u00a0", "text", [], ["a"], [""], [1], {}),
    *({"access_level": level} for level in ("inputs", "outputs", "internals", "all", None, [])),
    *(form.schema for form in card_formats().values()),
]
KEYS = sorted(
    {"schema_version", "surplus"}.union(*(f.required + f.optional for f in card_formats().values()))
)


@pytest.mark.parametrize("kind", card_formats())
def test_the_published_schema_and_the_validator_give_one_verdict(kind, card):
    schema = json.loads(schema_files()[f"{card_formats()[kind].schema}.json"])
    Draft202012Validator.check_schema(schema)
    validator, rng, verdicts = Draft202012Validator(schema), random.Random(0), []
    for _ in range(1500):
        changed = card(kind=kind, access=rng.choice(["inputs", "internals"]))
        for key in rng.sample(KEYS, rng.choice([1, 1, 2])):
            changed[key] = rng.choice(VALUES)
            if rng.random() < 0.2:
                del changed[key]
        verdicts.append(validator.is_valid(changed))
        assert verdicts[-1] == (not card_problems(changed, kind)), changed
    assert 100 < sum(verdicts) < 1400


def test_every_shipped_card_fits_its_schema(root):
    paths = list(root.glob("leaderboards/*/entries/*/observer_card.json"))
    assert paths
    for path in paths:
        kind = json.loads((path.parents[2] / "task.json").read_text())["kind"]
        Draft202012Validator(card_schema(kind)).validate(json.loads(path.read_text()))
