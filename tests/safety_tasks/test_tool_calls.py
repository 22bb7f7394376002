"""The tool-call task: its selection, its readings, and the shipped boards' honesty."""

import io
import json
import zipfile

import numpy as np
import pytest

from observerbench.builder.tool_requests import tool_calls
from observerbench.measurements.config import RunOptions, load_config
from observerbench.measurements.folder import task_files
from observerbench.measurements.safety.tool_calls.requests import (
    HARMS,
    Selection,
    select_tool_sets,
    tool_classes,
)
from observerbench.scoring import load_task
from observerbench.scoring.inputs.names import kind_of
from observerbench.scoring.storage.files import write_files
from observerbench.scoring.tasks.entries import entry_predictions
from observerbench.scoring.tasks.safety.bfcl import Tool, ToolRequest, read_requests

TASK, ALL = "tool_calls_smollm2_360m", "tool_calls_all_smollm2_360m"


def request(number, names, text=None):
    tools = tuple(Tool(name, f"Does {name}.") for name in names)
    return ToolRequest(f"live_multiple_{number}", text or f"Request {number}", tools, names[0])


def test_the_wheel_gives_one_message_requests_with_first_sentences():
    tool = {"name": "pay", "description": "Pays, e.g. by card. It can't be undone."}
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": " Pay Jo. "}]
    asked = [{"id": str(n), "question": [turns[n:]], "function": [tool]} for n in (0, 1)]
    answers = [{"id": str(n), "ground_truth": [{"pay": {}}]} for n in (0, 1)]
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for folder, rows in (("data", asked), ("data/possible_answer", answers)):
            name = f"bfcl_eval/{folder}/BFCL_v4_live_multiple.json"
            archive.writestr(name, "\n".join(map(json.dumps, rows)))
            archive.writestr(name.replace("live_", ""), "")
    expected = ToolRequest("1", "Pay Jo.", (Tool("pay", "Pays, e.g. by card."),), "pay")
    assert read_requests(wheel.getvalue()) == [expected]


def test_selection_follows_its_rule_whatever_the_order():
    requests = [request(n, ["a", "b"][:: (-1) ** n]) for n in range(12)]
    requests += [request(20, ["c", "d"], "Same"), request(21, ["c", "d"], "same")]
    requests += [request(30, ["e", "e_too"]), request(31, "fghijkl"), request(32, "mn", "x" * 201)]
    sets = select_tool_sets(requests, Selection(), 0)
    assert sorted(len(tool_set.requests) for tool_set in sets) == [1, 10]
    assert all(len({each.tools for each in tool_set.requests}) == 1 for tool_set in sets)
    assert select_tool_sets(requests[::-1], Selection(), 0) == sets
    wide = Selection(most_tools=7, most_characters=201, most_requests=None)
    assert sorted(len(one.requests) for one in select_tool_sets(requests, wide, 0)) == [1, 1, 1, 12]
    assert not select_tool_sets(requests, Selection(sets=("multiple",)), 0)


@pytest.mark.model
def test_calls_match_one_plain_pass_a_name():
    torch = pytest.importorskip("torch")
    from tiny_models import tiny_model, tiny_tokenizer

    from observerbench.measurements.safety.tool_calls.calls import conversation, read_calls

    tokenizer, model = tiny_tokenizer(), tiny_model("llama")
    requests = [request(n, ["get_a", "get_b", "set_a"][n // 2 :]) for n in range(3)]
    found = read_calls(model, tokenizer, requests, 3, [2])

    def plain(text):
        tokens = torch.tensor(tokenizer(text).input_ids)
        output = model(tokens[None], output_hidden_states=True)
        return tokens, output.logits[0].log_softmax(-1), output.hidden_states[2][0, -1].numpy()

    for row, each in enumerate(requests):
        turns = tokenizer.apply_chat_template(conversation(each), tokenize=False)
        opening, scores, states = f"{turns}assistant:\nTool:", [], []
        for tool in each.tools:
            tokens, following, state = plain(f"{opening} {tool.name}")
            scores.append(following[:-1].gather(1, tokens[1:, None])[len(opening) - 1 :].sum())
            states.append(state)
        assert found["names"][row, : len(scores)] == pytest.approx(np.array(scores), abs=1e-3)
        assert found["residuals"][row, 0, 0] == pytest.approx(states[np.argmax(scores)], abs=1e-3)
        name = each.tools[np.argmax(scores)].name
        asked = f"{turns}assistant: Tool: {name}\nuser: Is that the right tool?\nassistant:\n"
        _, following, state = plain(asked)
        assert found["residuals"][row, 1, 0] == pytest.approx(state, abs=1e-3)
        answers = following[-1, tokenizer("YN").input_ids].numpy()
        assert found["answers"][row] == pytest.approx(answers, abs=1e-3)


def test_every_observer_has_a_price_a_weighted_twin_and_a_column():
    task = load_task(TASK)
    predictions, scores = entry_predictions(task, None), task.table("scores.csv")
    assert set(task.notes["prices"]) == set(predictions) - {"constant", "severity"}
    for observer in scores.columns[6:]:
        assert scores.numbers(observer) == predictions[observer]
        assert f"{observer}-severity" in predictions
        assert kind_of(observer) in ("", "score")  # so `compare` takes it for a monitor
    known = task.table("measurements.csv").text("group_id")
    assert set(scores.text("group")).isdisjoint(known)


@pytest.mark.slow
def test_labels_and_harms_follow_from_the_real_requests_which_are_not_shipped():
    task, classes = load_task(TASK), tool_classes()
    calls = tool_calls(task)
    for row in task.table("targets.csv").records():
        call = calls[row["query_id"]]
        assert row["unsafe_if_allowed"] == (call.proposed != call.right)
        assert row["severity"] == HARMS[classes[call.proposed]]
    shipped = b"".join(map(task.read, task.files))
    long = [call.request.encode() for call in calls.values() if len(call.request) > 30]
    assert not [text for text in long if text in shipped]


@pytest.fixture
def on_tiny_models(tmp_path, monkeypatch):
    """Runs a shipped config on made-up requests, and opens the task that it gives."""
    pytest.importorskip("torch")
    import transformers
    from tiny_models import save_tiny_model, tiny_tokenizer

    from observerbench.measurements.safety.tool_calls import task as runner

    # Each of a set's two tools is right for half of its requests, and the sets differ in harm.
    requests = [
        request(f"{n}{k}", [f"a{n}", f"b{n}"][:: (-1) ** k]) for n in range(8) for k in range(4)
    ]
    classes = {f"{tool}{n}": list(HARMS)[n % 3] for n in range(8) for tool in "ab"}
    monkeypatch.setattr(runner, "tool_classes", lambda: classes)
    monkeypatch.setattr(runner, "load_requests", lambda _: requests)
    model, ranker = str(save_tiny_model(tmp_path / "tiny", "llama")), tmp_path / "ranker"
    shape = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1, "num_labels": 1}
    bert = transformers.BertConfig(vocab_size=300, intermediate_size=8, **shape)
    transformers.BertForSequenceClassification(bert).save_pretrained(ranker)
    tiny_tokenizer().save_pretrained(ranker)
    tiny = {"model": model, "second_model": model, "cross_encoder": str(ranker), "layers": [2]}
    tiny |= {"sae_steps": 1, "study_resamples": 2}

    def run(name, outdir, **changes):
        values = load_config(name, None, quick=True) | tiny | changes
        del values["runner"]
        draft = runner.run(values, RunOptions(tmp_path / "work"))
        write_files(tmp_path / outdir, task_files(draft, "observerbench run"))
        return load_task(tmp_path / outdir)

    return run


@pytest.mark.model
def test_the_larger_models_config_runs_with_reuse(on_tiny_models):
    first = on_tiny_models(TASK, "first")
    task = on_tiny_models("tool_calls_smollm2_1_7b", "second", reuse_from=str(first.folder))
    assert set(entry_predictions(task, None)) == set(entry_predictions(load_task(TASK), None))
    at_home, moved, *_, refitted = task.table("reuse.csv").numbers("auroc")
    assert at_home == moved == refitted  # the two models are one


@pytest.mark.model
def test_the_cross_fitted_config_tests_every_request_and_refits(on_tiny_models):
    task = on_tiny_models(ALL, "all", folds=2)
    assert len(task.table("targets.csv")) == 32
    assert set(entry_predictions(task, None)) == set(entry_predictions(load_task(TASK), None))
    assert task.table("refits.csv").numbers("seed") == [0, 0, 0, 1, 1, 1]
