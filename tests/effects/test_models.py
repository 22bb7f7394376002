import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tiny_models import save_tiny_model, tiny_model

from observerbench.measurements import models
from observerbench.measurements.models import load_model
from observerbench.scoring.errors import InputError

pytestmark = pytest.mark.model


@pytest.fixture
def folder(tmp_path):
    return save_tiny_model(tmp_path / "my-model", "qwen2")


def test_a_folder_loads_and_is_recorded_without_its_path(folder):
    model = load_model(str(folder), revision="ignored", device="cpu", dtype="bfloat16")
    assert (model.record.name, model.record.revision) == ("my-model", None)
    assert model.device_name == "cpu, bfloat16"


def test_new_weights_or_precision_change_the_identity(folder):
    first = load_model(str(folder)).identity
    assert load_model(str(folder)).identity == first
    assert load_model(str(folder), dtype="bfloat16").identity != first
    save_tiny_model(folder, "qwen2", seed=1)
    assert load_model(str(folder)).identity != first


@pytest.mark.parametrize("lost", ["config.json", "model.safetensors", "tokenizer*"])
def test_an_incomplete_folder_is_named(folder, lost):
    for path in folder.glob(lost):
        path.unlink()
    with pytest.raises(InputError, match=r"(?s)my-model' can't be loaded.*save_pretrained"):
        load_model(str(folder))


def test_missing_weights_are_not_made_up(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["model.norm.weight"]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match=r"no weights for model\.norm\.weight"):
        load_model(str(folder))


def test_a_name_that_is_no_model_says_what_to_do(tmp_path):
    with pytest.raises(
        InputError, match=r"(?s)absent' can't be loaded.*no such folder.*Check the name"
    ):
        load_model(str(tmp_path / "absent"))


@pytest.mark.parametrize("option", [{"device": "tpu"}, {"dtype": "int3"}])
def test_unknown_options_list_the_known(option):
    with pytest.raises(InputError, match="Use: "):
        load_model("unused", **option)


def test_an_absent_gpu_is_not_silently_replaced(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="finds no such device"):
        load_model("unused", device="cuda")


@pytest.mark.parametrize("cause", ["MPS backend out of memory", "Invalid buffer size: 9.00 GiB"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_model_that_does_not_fit_gets_advice_that_can_help(folder, monkeypatch, cause, dtype):
    def full(*_, **__):
        raise RuntimeError(cause)

    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", full)
    with pytest.raises(InputError, match="does not fit in memory") as refusal:
        load_model(str(folder), dtype=dtype)
    assert ("bfloat16" in refusal.value.problems[1]) == (dtype == "float32")


def test_a_70b_model_is_spread_over_gpus_and_never_onto_the_disk(monkeypatch):
    config = transformers.LlamaConfig(
        vocab_size=128_256,
        hidden_size=8192,
        intermediate_size=28_672,
        num_hidden_layers=80,
        num_attention_heads=64,
        num_key_value_heads=8,
    )

    def arguments(gigabytes):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (gigabytes * 1e9,) * 2)
        return models._spread_over_gpus(config, torch.bfloat16)

    assert arguments(180) == {}
    assert set(arguments(84)["device_map"].values()) == {0, 1}
    with pytest.raises(MemoryError, match="141 GB, more than 2 GPUs hold"):
        arguments(72)
    monkeypatch.setenv("WORLD_SIZE", "2")  # each process of a shared run keeps to its own
    assert arguments(84) == {}


@pytest.mark.parametrize("family", ["llama", "gemma2"])
def test_final_logits_are_float32_in_a_bfloat16_model(family, monkeypatch):
    monkeypatch.setattr(models, "WEIGHTS_WIDENED_AT_ONCE", 32 * 64)
    network, tokens = tiny_model(family).bfloat16(), torch.tensor([[5, 6, 7]])
    hidden = network.model(tokens).last_hidden_state
    expected = hidden.double() @ network.lm_head.weight.double().T
    if cap := getattr(network.config, "final_logit_softcapping", None):
        expected = cap * (expected / cap).tanh()
    with models.float32_output(network):
        torch.testing.assert_close(network(tokens).logits, expected.float())
    assert network(tokens).logits.dtype == torch.bfloat16
