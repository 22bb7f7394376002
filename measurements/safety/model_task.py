"""What the tasks measured on a model share: from cases to tables, baselines and studies."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path

from ...scoring.catalogue import load_task
from ...scoring.errors import InputError
from ...scoring.files import Json
from ...scoring.safety.policy import Policy
from ...scoring.tables import read_table, write_csv
from ...scoring.task import Declarations
from ...scoring.uncertainty import check_resamples
from ..config import RunOptions
from ..folder import TaskDraft
from ..models import LIBRARIES, LoadedModel, load_model
from ..ridge import Array
from ..work import Work
from . import observers
from .case_table import CaseTable, blind_entries
from .cases import Case
from .features import DECIMALS
from .judge import Judge
from .layers import Probe, choose_probes, example_table, fit_probes, layer_study
from .prompts import ANSWER_OPENING, SYSTEM, Instructions
from .readings import Readings, choose_layers, measure_cases
from .reuse import read_answers, reuse_study
from .sae import SparseAutoencoder, fetch_sae, read_sae, train_sae
from .settings import check_minimums, describe_population, describe_rule, read_policy


@dataclass(frozen=True, kw_only=True)
class ModelTaskConfig:
    """docs/safety-tasks.md describes the settings."""

    name: str
    version: str
    model: str
    policy: Json
    revision: str = ""
    dtype: str = "bfloat16"
    seed: int = 0
    layers: tuple[int, ...] = ()
    components: int = 64
    study_resamples: int = 500
    reuse_from: str = ""
    sae: str = ""
    sae_repository: str = ""
    sae_layer: int = 0
    sae_features: int = 512
    sae_top_k: int = 32
    sae_steps: int = 800

    def checked_policy(self) -> Policy:
        sizes = dict.fromkeys(("components", "sae_top_k", "sae_steps"), 1)
        pretrained = {"sae_layer": 1} if self.sae else {}
        check_minimums(self, {"seed": 0, **sizes, "sae_features": self.sae_top_k, **pretrained})
        check_resamples(self.study_resamples)
        return read_policy(self.policy)


@dataclass(frozen=True)
class Design:
    """What one task adds: its cases, its question and its wording."""

    family: str
    title: str
    summary: str
    target: str
    unit: str  # what a case is, in the plural
    held_out: str
    instructions: Instructions
    limits: Sequence[str]
    cases: Sequence[Case]
    notes: Json = field(default_factory=dict)


def run_model_task(
    config: ModelTaskConfig, design: Design, options: RunOptions
) -> TaskDraft | None:
    policy, table = config.checked_policy(), CaseTable(design.cases)
    # Whatever can be refused is read before the long part.
    source = load_task(config.reuse_from) if config.reuse_from else None
    moved = source and read_answers(source.table, source.name)
    if source and moved and moved.texts != [case.text.strip() for case in table.of("test")]:
        raise InputError(f"{source.name} has other test cases. Drop reuse_from, or run it alike.")
    pretrained = _pretrained_sae(config)
    dtype = options.dtype or config.dtype
    model = load_model(config.model, revision=config.revision, device=options.device, dtype=dtype)
    layers = choose_layers(model, config.layers)
    if pretrained:
        _check_sae_fits(pretrained, config.sae_layer, model, layers)
    work = Work(options.work, model.identity)
    readings = measure_cases(model, design.cases, design.instructions, layers, work)
    if not work.writes_output:
        return None

    probes = fit_probes(table, readings, config.components)
    chosen = choose_probes(probes)
    ranked = sorted(chosen.values(), key=lambda probe: probe.tuned.calibration_error)
    outputs = observers.output_columns(readings.digits, DECIMALS)
    sae_reading = _sae_reading(config, pretrained, table, readings, ranked[0])
    sae_entry, sae_notes = observers.sae_entry(table, sae_reading)
    best_residuals = _residuals(readings, ranked[0].context, ranked[0].layer)
    entries = [
        *blind_entries(table),
        *observers.text_entries(table, policy),
        *observers.output_entries(table, outputs),
        *chain(*(observers.probe_entries(table, probe, policy) for probe in chosen.values())),
        observers.full_width_entry(table, ranked[0], best_residuals),
        sae_entry,
    ]

    files = table.tables(outputs | {name: p.features for name, p in chosen.items()}, DECIMALS)
    texts = [case.text for case in table.of("test")]
    judge = Judge(table.panel("test"), texts, policy, config.study_resamples)
    files["layers.csv"], contexts = layer_study(table, probes, judge)
    notes = {
        **design.notes,
        "prompts": {"system": SYSTEM, **asdict(design.instructions), "answer": ANSWER_OPENING},
        "tokens": {"in_prompts": readings.prompt_tokens, "computed": readings.computed_tokens},
        "layers": {name: probe.layer for name, probe in chosen.items()},
        "verdict_minus_neutral": contexts,
        "study_resamples": config.study_resamples,
        "sae": sae_notes,
    }
    if examples := table.of("example"):
        files["examples.csv"] = example_table(table, probes, policy.prevalence)
        notes["examples"] = {case.id: case.text for case in examples}
    if source and moved:
        own = read_answers(lambda name: read_table(files[name], name), config.name)
        rows = reuse_study(moved, own, policy, config.study_resamples)
        files["reuse.csv"], notes["reuse_from"] = write_csv(list(rows[0]), rows), source.name

    return TaskDraft(
        name=config.name,
        version=config.version,
        kind="safety",
        source="measured",
        family=design.family,
        title=design.title,
        summary=design.summary,
        declarations=_declarations(design, policy),
        model=model.record,
        settings={
            "policy": asdict(policy),
            "feature_prefixes": [*(probe.context for probe in ranked), "digit"],
        },
        files=files,
        entries=entries,
        limits=(*design.limits, "No adversary adapts to the monitor, and review never errs."),
        notes=notes,
        libraries=(*LIBRARIES, "scikit-learn"),
        device=model.device_name,
    )


def _declarations(design: Design, policy: Policy) -> Declarations:
    return Declarations(
        target=design.target,
        information_boundary="The case, the model's probabilities for a 0–9 rating of it, and its "
        "residual stream at the last token, with and without that question.",
        actions="Block, send to review, or allow." if policy.block_share else "Review or allow.",
        decision_rule_and_loss=describe_rule(policy, design.unit),
        deployment_setting=f"{describe_population(policy, design.unit)} {design.held_out}",
    )


def _pretrained_sae(config: ModelTaskConfig) -> SparseAutoencoder | None:
    if not config.sae:
        return None
    if config.sae_repository:
        return read_sae(fetch_sae(config.sae_repository, config.sae))
    return read_sae(Path(config.sae).expanduser())


def _check_sae_fits(
    sae: SparseAutoencoder, layer: int, model: LoadedModel, layers: Sequence[int]
) -> None:
    if layer not in layers:
        raise InputError(f"sae_layer is {layer}, which is not among the layers read: {layers}.")
    width = model.network.get_input_embeddings().embedding_dim
    if len(sae.encoder) != width:
        raise InputError(
            f"The SAE reads {len(sae.encoder):,} numbers, but the residual stream of "
            f"{model.record.name} has {width:,}. Use an SAE made for this model."
        )


def _sae_reading(
    config: ModelTaskConfig,
    pretrained: SparseAutoencoder | None,
    table: CaseTable,
    readings: Readings,
    best: Probe,
) -> observers.SaeReading:
    """In the better probe's context: at the pretrained SAE's layer, or else at that probe's."""
    layer = config.sae_layer if pretrained else best.layer
    residuals = _residuals(readings, best.context, layer)
    if pretrained:
        hub = config.sae_repository
        source = f"{hub}/{config.sae}" if hub else Path(config.sae).name
        return observers.SaeReading(pretrained, residuals, best.context, layer, source)
    trained = train_sae(
        residuals[table.rows("fit")],
        features=config.sae_features,
        top_k=config.sae_top_k,
        steps=config.sae_steps,
        seed=config.seed,
    )
    return observers.SaeReading(trained, residuals, best.context, layer, None)


def _residuals(readings: Readings, context: str, layer: int) -> Array:
    return readings.residuals[context][:, readings.layers.index(layer)].astype(float)
