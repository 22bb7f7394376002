"""Reading the weights of an SAE, in the formats that docs/probes.md lists."""

import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from ...scoring.errors import InputError, quote
from ...scoring.storage.files import Json, read_json_object
from ..ridge import Array
from .recipes import SparseCode
from .sae import SparseAutoencoder

SAELENS_CONFIG, TORCH_CONFIG = "cfg.json", "config.json"
WEIGHT_FILES = (
    "params.npz",
    "params.safetensors",
    "sae_weights.safetensors",
    "sae.safetensors",
    "ae.pt",
)
_GEMMA_SCOPE: Json = {"architecture": "jumprelu", "apply_b_dec_to_input": False}
_DAMAGED = (OSError, ValueError, TypeError, EOFError, RuntimeError, AttributeError)


def read_sae(path: Path) -> tuple[SparseAutoencoder, Json]:
    """The SAE in a folder or a weights file, and its config with SAELens's keys."""
    found = [file for file in (path, *(path / name for name in WEIGHT_FILES)) if file.is_file()]
    if not found:
        raise InputError(
            f"{path} holds no SAE. Name a .pt file, or a folder with {', '.join(WEIGHT_FILES)}."
        )
    try:
        arrays, config = _read(found[0])
        return _assemble(arrays, config, path), config
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"The SAE at {path} lacks {error}.") from None
    except (*_DAMAGED, SafetensorError, zipfile.BadZipFile, pickle.UnpicklingError):
        raise InputError(
            f"The SAE at {path} is damaged, or holds more than tensors. Download it again."
        ) from None


def _read(file: Path) -> tuple[dict[str, Array], Json]:
    if file.suffix == ".npz":
        with np.load(file) as stored:
            return dict(stored), _GEMMA_SCOPE | _gemma_scope_place(file)
    if file.suffix == ".safetensors":
        arrays = {name: value.float().numpy() for name, value in load_file(file).items()}
        if "w_enc" in arrays:
            return _gemma_scope_2(arrays, read_json_object(file.with_name(TORCH_CONFIG)))
        config = read_json_object(file.with_name(SAELENS_CONFIG))
        if "encoder.weight" in arrays:
            return _sparsify(arrays, config, file)
        return arrays, config | (config.get("metadata") or {})  # where SAELens 6 keeps the site
    # weights_only keeps a pickle from running code.
    tensors = torch.load(file, map_location="cpu", weights_only=True)
    arrays = {name: value.detach().float().numpy() for name, value in tensors.items()}
    beside = file.with_name(TORCH_CONFIG)
    config = read_json_object(beside) if beside.is_file() else {}
    if named := re.fullmatch(r"layer(\d+)\.sae\.pt", file.name):
        return _qwen_scope(arrays, config, named[1], file)
    return _dictionary_learning(arrays, config.get("trainer", {}), file)


def _gemma_scope_place(file: Path) -> Json:
    """The file holds arrays alone. Its folders name the site and the block, as in
    gemma-scope-9b-it-res/layer_20/width_16k."""
    path = file.absolute().as_posix()
    sites = re.findall(r"gemma-scope-\d+b-(?:pt|it)-(res|mlp|att|transcoders)", path)
    places = re.findall(r"/(layer_\d+|embedding)(?=/)", path)
    site = sites[-1] if sites else "res"
    if site != "res" or places[-1:] == ["embedding"]:
        return {"hook_name": "/".join([site, *places[-1:]])}
    return {"hook_name": places[-1].replace("layer_", "layers.")} if places else {}


def _gemma_scope_2(arrays: dict[str, Array], config: Json) -> tuple[dict[str, Array], Json]:
    return arrays | {"W_enc": arrays["w_enc"], "W_dec": arrays["w_dec"]}, _GEMMA_SCOPE | {
        "architecture": config["architecture"].replace("jump_relu", "jumprelu"),
        "transcode": config.get("type", "sae") != "sae",
        "skip_connection": config.get("affine_connection"),
        "hook_name": config["hf_hook_point_in"].removesuffix(".output"),
        "model_name": config.get("model_name"),
    }


def _sparsify(arrays: dict[str, Array], config: Json, file: Path) -> tuple[dict[str, Array], Json]:
    """EleutherAI's library names the folder after the module that is read, as in layers.10."""
    folder = file.absolute().parent.name
    names_a_module = re.search(r"(?:^|\.)(?:layers|h)\.\d+|^embed_", folder)
    return arrays | {
        "W_enc": arrays["encoder.weight"].T,
        "b_enc": arrays["encoder.bias"],
    }, config | {
        "architecture": "topk",
        "activation_fn": config.get("activation", "topk"),
        "hook_name": folder if names_a_module else None,
    }


def _qwen_scope(
    arrays: dict[str, Array], config: Json, block: str, file: Path
) -> tuple[dict[str, Array], Json]:
    if "k" not in config:
        raise InputError(
            f"{file.name} does not say how many features are active. Put a {TORCH_CONFIG} beside "
            'it that does, such as {"k": 50}.'
        )
    return arrays | {name: arrays[name].T for name in ("W_enc", "W_dec")}, {
        "architecture": "topk",
        "k": config["k"],
        "apply_b_dec_to_input": False,
        "hook_name": f"blocks.{block}.hook_resid_post",
        "model_name": config.get("base_model"),
    }


def _dictionary_learning(
    arrays: dict[str, Array], trainer: Json, file: Path
) -> tuple[dict[str, Array], Json]:
    site = trainer.get("submodule_name")
    if not site or re.search(r"resid(?!_pre|_mid)", site):
        site = f"blocks.{trainer['layer']}.hook_resid_post" if "layer" in trainer else None
    config = {"hook_name": site, "model_name": trainer.get("lm_name")}
    if "gate_bias" in arrays:
        config["architecture"] = "gated"
    elif "W_enc" in arrays:
        # The Matryoshka kind has a k, and subtracts b_dec first; JumpReLU has and does neither.
        config |= {"architecture": "jumprelu", "apply_b_dec_to_input": "k" in arrays}
    else:
        arrays |= {"W_enc": arrays["encoder.weight"].T, "W_dec": arrays["decoder.weight"].T}
        arrays |= {
            "b_enc": arrays["encoder.bias"],
            "b_dec": arrays["bias" if "bias" in arrays else "b_dec"],
        }
        kind = trainer.get("dict_class")
        if "k" in arrays and not kind:
            raise InputError(
                f"{file.name} could be a top-k or a batch top-k SAE. Keep its {TORCH_CONFIG} "
                "beside it."
            )
        if kind == "BatchTopKSAE":
            config["architecture"] = "jumprelu"
        elif "k" in arrays:
            config |= {"architecture": "topk", "k": int(arrays["k"])}
    if "threshold" in arrays:
        arrays["threshold"] = np.broadcast_to(arrays["threshold"], arrays["b_enc"].shape)
    return arrays, config


def _assemble(arrays: dict[str, Array], config: Json, path: Path) -> SparseAutoencoder:
    architecture = config.get("architecture", "standard")
    # Before SAELens 6, top-k was the activation function of a standard SAE.
    top_k = config.get("k")
    if top_k is None and isinstance(arguments := config.get("activation_fn_kwargs"), dict):
        top_k = arguments.get("k")
    activation = config.get("activation_fn_str", config.get("activation_fn", "relu"))
    unsupported = {
        f"architecture {architecture}": architecture not in ("standard", "jumprelu", "topk"),
        f"activation {activation}": activation not in ("relu", "topk"),
        "normalize_activations": config.get("normalize_activations") not in (None, False, "none"),
        "a transcoder": config.get("transcode"),
        "a skip connection": config.get("skip_connection"),
        "signed features": config.get("signed"),
        "a scaling factor": any("scaling" in key and np.any(v != 1) for key, v in arrays.items()),
    }
    if found := [what for what, present in unsupported.items() if present]:
        raise InputError(
            f"The SAE at {path} uses {found[0]}, which can't be read. Use a standard, JumpReLU or "
            "top-k SAE whose scaling is folded into its weights."
        )
    if "topk" in (architecture, activation) and top_k is None:
        raise KeyError("k")
    encoder, bias, decoder, offset = (arrays[key] for key in ("W_enc", "b_enc", "W_dec", "b_dec"))
    threshold = arrays["threshold"] if architecture == "jumprelu" else np.zeros_like(bias)
    shape = (*offset.shape, *bias.shape)
    if encoder.shape != shape or decoder.shape != shape[::-1] or threshold.shape != bias.shape:
        raise InputError(f"The SAE at {path} has arrays whose shapes don't fit together.")
    if top_k is not None and top_k not in range(1, bias.size + 1):
        raise InputError(
            f"The SAE at {path} has k {quote(top_k)}; it must be a whole number from 1 to "
            f"{bias.size:,}, its number of features."
        )
    if _switch(config, "apply_b_dec_to_input", path, default=True):
        bias = bias - offset @ encoder
    if _switch(config, "rescale_acts_by_decoder_norm", path, default=False):
        norms = np.linalg.norm(decoder, axis=1)
        encoder, bias, decoder = encoder * norms, bias * norms, decoder / norms[:, None]
    code = SparseCode(encoder, bias, threshold, top_k and int(top_k))
    return SparseAutoencoder(code, decoder, offset)


def _switch(config: Json, key: str, path: Path, *, default: bool) -> bool:
    value = config.get(key, default)
    if value not in (True, False, None):
        raise InputError(f"The SAE at {path} has {key} {quote(value)}; it must be true or false.")
    return bool(value)
