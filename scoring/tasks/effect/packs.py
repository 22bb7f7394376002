"""The original's open practice packs, read as they are."""

from pathlib import Path

from ...storage.files import check_format, read_bytes, read_json_object, sha256
from ..task import Declarations, Model, Task, checked_files, checked_for_damage, split_id

PRACTICE_FORMAT = "observerbench.open_practice_pack.v1"
PRACTICE_CARD = "task_card.json"


def read_practice_pack(folder: Path) -> Task:
    path = folder / PRACTICE_CARD
    card = read_json_object(path)
    check_format(card.get("schema", card.get("schema_version")), PRACTICE_FORMAT, str(path))
    with checked_for_damage(path):
        name, version = split_id(card["task_id"])
        contract, model = card["action_contract"], card["model"]
        budget = int(card["measurement_budget"])
        hashes = {name: str(file["sha256"]) for name, file in card["files"].items()}
        return Task(
            folder=folder,
            name=name,
            version=version,
            kind="effect",
            source="measured",
            family="induction_copy" if name.startswith("induction") else name,
            title="Induction copy" if name.startswith("induction") else name,
            summary=str(card["purpose"]),
            declarations=Declarations(
                target="The mean effect of ablating a set of heads, over held-out prompts.",
                information_boundary=f"{budget} saved measurements, and the masks to predict.",
                actions=str(contract["candidate_set"]),
                decision_rule_and_loss=f"{contract['controller']} "
                f"Loss: {contract['realized_loss']}. Ties: {contract['tie_break']}.",
                deployment_setting="One edit is chosen for all prompts, at each aim.",
            ),
            model=Model(str(model["name"]), model.get("revision")),
            settings={
                "heads": [str(head["label"]) for head in card["heads"]],
                "targets": [float(target["value"]) for target in contract["targets"]],
            },
            files=checked_files({**hashes, PRACTICE_CARD: sha256(read_bytes(path))}),
            max_access="outputs",
            measurement_budgets=(budget,),
            limits=tuple(map(str, card.get("scope", ()))),
            format=PRACTICE_FORMAT,
        )
