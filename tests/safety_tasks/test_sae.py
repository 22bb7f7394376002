import json

import numpy as np
import pytest

pytest.importorskip("torch")

from safetensors.numpy import save_file

from observerbench.measurements.safety.sae import read_sae, train_sae
from observerbench.scoring import InputError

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
    sae = read_sae(saelens(tmp_path, config))
    assert sae.encode(ROW).tolist() == [features]
    assert sae.decode(sae.encode(ROW)).tolist() == [reconstruction]


def test_gemma_scope_files(tmp_path):
    np.savez(tmp_path / "params.npz", **arrays())
    for path in (tmp_path, tmp_path / "params.npz"):
        assert read_sae(path).encode(ROW).tolist() == [[3, 0, 0]]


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
