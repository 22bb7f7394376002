import json

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from safetensors.numpy import save_file

from observerbench.measurements.safety.pretrained_sae import open_sae
from observerbench.measurements.safety.sae import train_sae
from observerbench.measurements.safety.sae_formats import read_sae
from observerbench.measurements.safety.settings import ModelTaskConfig
from observerbench.scoring import InputError

pytestmark = pytest.mark.model

# Small enough to work by hand. Without b_dec, ROW drives the features to 3, 2 and -5.5.
WEIGHTS = {
    "W_enc": [[1, 0, -1], [0, 1, -1]],
    "b_enc": [0, 0, -0.5],
    "W_dec": [[1, 0], [0, 4], [1, 1]],
    "b_dec": [1, -1],
    "threshold": [2.5, 2.5, 0],
}
ROW = np.array([[3.0, 2.0]])


def arrays(**changes):
    return {key: np.float32(value) for key, value in (WEIGHTS | changes).items() if value}


def saelens(folder, config, **changes):
    (folder / "cfg.json").write_text(json.dumps(config))
    save_file(arrays(**changes), folder / "sae_weights.safetensors")
    return folder


@pytest.mark.parametrize(
    ("config", "features", "reconstruction"),
    [
        ({"architecture": "standard"}, [2, 3, 0], [3, 11]),
        ({"apply_b_dec_to_input": False}, [3, 2, 0], [4, 7]),
        ({"architecture": "jumprelu"}, [0, 3, 0], [1, 11]),
        ({"architecture": "topk", "k": 1, "apply_b_dec_to_input": False}, [3, 0, 0], [4, -1]),
        ({"architecture": "topk", "k": 2.0}, [2, 3, 0], [3, 11]),
        ({"activation_fn_str": "topk", "activation_fn_kwargs": {"k": 1}}, [0, 3, 0], [1, 11]),
        (
            {"architecture": "topk", "k": 1, "rescale_acts_by_decoder_norm": True},
            [0, 12, 0],
            [1, 11],
        ),
    ],
)
def test_saelens_files(tmp_path, config, features, reconstruction):
    sae, _ = read_sae(saelens(tmp_path, config))
    assert sae.code(ROW).tolist() == [features]
    assert sae.decode(sae.code(ROW)).tolist() == [reconstruction]


def test_gemma_scope_files(tmp_path):
    np.savez(tmp_path / "params.npz", **arrays())
    for path in (tmp_path, tmp_path / "params.npz"):
        assert read_sae(path)[0].code(ROW).tolist() == [[3, 0, 0]]


@pytest.mark.parametrize(
    ("config", "changes", "message"),
    [
        ({"architecture": "gated"}, {}, "architecture gated"),
        ({"normalize_activations": "layer_norm"}, {}, "normalize_activations"),
        ({}, {"scaling_factor": [2, 1, 1]}, "a scaling factor"),
        ({"architecture": "topk"}, {}, "lacks 'k'"),
        *(
            ({"architecture": "topk", "k": k}, {}, "whole number from 1 to 3")
            for k in (0, -1, 4, 1.5, "1", float("nan"))
        ),
        ({"activation_fn_str": "topk", "activation_fn_kwargs": "k=1"}, {}, "lacks 'k'"),
        ({"apply_b_dec_to_input": "false"}, {}, "apply_b_dec_to_input 'false'"),
        ({"rescale_acts_by_decoder_norm": "no"}, {}, "must be true or false"),
        ({}, {"W_dec": None}, "lacks 'W_dec'"),
        ({}, {"b_dec": [1, 2, 3]}, "shapes"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, config, changes, message):
    with pytest.raises(InputError, match=message):
        read_sae(saelens(tmp_path, config, **changes))


def test_missing_and_damaged_files(tmp_path):
    with pytest.raises(InputError, match="holds no SAE"):
        read_sae(tmp_path)
    for name in ("sae_weights.safetensors", "params.npz"):
        (saelens(tmp_path, {}) / name).write_bytes(b"cut short")
        with pytest.raises(InputError, match="damaged"):
            read_sae(tmp_path)


def test_training_reconstructs_new_sparse_mixtures():
    rng = np.random.default_rng(0)
    mixtures = rng.random((900, 12)) * (rng.random((900, 12)) < 0.15)
    rows = 50 + 10 * mixtures @ rng.standard_normal((12, 24))
    quality = train_sae(rows[:600], features=48, top_k=4, steps=600).quality(rows[600:])
    assert quality["variance_explained"] > 0.9
    assert quality["active_a_case"] <= 4


def torch_file(path, config, tensors):
    torch.save({name: torch.tensor(value) for name, value in tensors.items()}, path)
    if config is not None:
        path.with_name("config.json").write_text(json.dumps(config))
    return path


def opened(path, **settings):
    return open_sae(
        ModelTaskConfig(name="", version="", model="", policy=None, sae=str(path), **settings)
    )


LINEAR = {
    "encoder.weight": arrays()["W_enc"].T,
    "encoder.bias": WEIGHTS["b_enc"],
    "decoder.weight": arrays()["W_dec"].T,
}
TOP_K = LINEAR | {"b_dec": WEIGHTS["b_dec"], "k": 1, "threshold": 1.5}


@pytest.mark.parametrize(
    ("kind", "tensors", "features"),
    [
        ("AutoEncoder", LINEAR | {"bias": WEIGHTS["b_dec"]}, [2, 3, 0]),
        ("AutoEncoderTopK", TOP_K, [0, 3, 0]),
        ("BatchTopKSAE", TOP_K, [2, 3, 0]),
        ("JumpReluAutoEncoder", WEIGHTS, [3, 0, 0]),
    ],
)
def test_dictionary_learning_files(tmp_path, kind, tensors, features):
    trainer = {"dict_class": kind, "layer": 3, "submodule_name": "resid_post_layer_3"}
    torch_file(tmp_path / "ae.pt", {"trainer": trainer}, tensors)
    sae = opened(tmp_path)
    assert (sae.layer, sae.autoencoder.code(ROW).tolist()) == (4, [features])


def test_qwen_scope_files(tmp_path):
    tensors = arrays(threshold=None) | {name: arrays()[name].T for name in ("W_enc", "W_dec")}
    with pytest.raises(InputError, match="how many features are active"):
        opened(torch_file(tmp_path / "layer20.sae.pt", None, tensors))
    sae = opened(torch_file(tmp_path / "layer20.sae.pt", {"k": 1}, tensors))
    assert (sae.layer, sae.autoencoder.code(ROW).tolist()) == (21, [[3, 0, 0]])


def placed(tmp_path, folders):
    (folder := tmp_path / folders).mkdir(parents=True)
    return folder


def test_a_gemma_scope_files_folders_name_its_layer_and_site(tmp_path):
    residual, mlp, embedding = (
        placed(tmp_path, f"models--google--gemma-scope-9b-it-{place}/width_16k")
        for place in ("res/snapshots/abc/layer_20", "mlp/layer_20", "res/embedding")
    )
    for folder in (residual, mlp, embedding):
        np.savez(folder / "params.npz", **arrays())
    assert opened(residual).layer == 21
    with pytest.raises(InputError, match="which is layer 21 "):
        opened(residual, sae_layer=20)
    for folder in (mlp, embedding):
        with pytest.raises(InputError, match="residual stream"):
            opened(folder, sae_layer=21)


def test_gemma_scope_2_files(tmp_path):
    save_file({k.lower(): v for k, v in arrays().items()}, tmp_path / "params.safetensors")
    config = {"architecture": "jump_relu", "type": "sae", "affine_connection": False}

    def read(point="output", **changes):
        site = {"hf_hook_point_in": f"model.layers.17.{point}"}
        (tmp_path / "config.json").write_text(json.dumps(config | site | changes))
        return opened(tmp_path)

    assert (read().layer, read().autoencoder.code(ROW).tolist()) == (18, [[3, 0, 0]])
    with pytest.raises(InputError, match="residual stream"):
        read("post_feedforward_layernorm.output")
    with pytest.raises(InputError, match="a transcoder"):
        read(type="transcoder")


def test_sparsify_files(tmp_path):
    tensors = {name: arrays()[name] for name in ("W_dec", "b_dec")}
    tensors |= {"encoder.weight": arrays()["W_enc"].T.copy(), "encoder.bias": arrays()["b_enc"]}

    def read(name, **config):
        save_file(tensors, (folder := placed(tmp_path, name)) / "sae.safetensors")
        (folder / "cfg.json").write_text(json.dumps({"k": 1, "d_in": 2} | config))
        return opened(folder)

    sae = read("layers.10")
    assert (sae.layer, sae.autoencoder.code(ROW).tolist()) == (11, [[0, 3, 0]])
    with pytest.raises(InputError, match="residual stream"):
        read("layers.10.mlp")
    with pytest.raises(InputError, match="activation groupmax"):
        read("layers.11", activation="groupmax")


def test_a_pickle_of_more_than_tensors_is_refused(tmp_path):
    torch.save({"W_enc": json.JSONDecoder}, tmp_path / "ae.pt")
    with pytest.raises(InputError, match="more than tensors"):
        read_sae(tmp_path)


@pytest.mark.parametrize(
    ("config", "layer"),
    [
        ({"hook_name": "blocks.8.hook_resid_pre"}, 8),
        ({"metadata": {"hook_name": "blocks.8.hook_resid_post"}}, 9),
        ({"hook_name": "model.layers.0"}, 1),
    ],
)
def test_an_saes_files_name_its_layer(tmp_path, config, layer):
    assert opened(saelens(tmp_path, config)).layer == layer
    with pytest.raises(InputError, match=f"which is layer {layer} "):
        opened(tmp_path, sae_layer=5)


def test_an_sae_for_another_site_or_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="residual stream"):
        opened(saelens(tmp_path, {"hook_name": "blocks.8.hook_mlp_out"}), sae_layer=9)
    sae = opened(saelens(tmp_path, {"model_name": "gpt2-small"}), sae_layer=1)
    sae.check("openai-community/gpt2", 2, [1], other_model=False)
    sae.check("EleutherAI/pythia-160m", 2, [1], other_model=True)
    with pytest.raises(InputError, match="made for 'gpt2-small'"):
        sae.check("EleutherAI/pythia-160m", 2, [1], other_model=False)
