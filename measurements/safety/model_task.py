"""What the tasks measured on a model share: from its readings to tables, probes and studies."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
from safetensors.numpy import save

from ...scoring.errors import InputError
from ...scoring.storage.files import Json
from ...scoring.tables import read_own_table
from ...scoring.tasks.catalogue import load_task
from ...scoring.tasks.task import Declarations
from ..config import RunOptions
from ..folder import TaskDraft, rows_csv
from ..models import LIBRARIES, LoadedModel, load_model
from ..resumable import ResumableWork
from . import probes as probing
from .cases import CaseTable, blind_entries
from .features import DECIMALS
from .intervals import Evaluator
from .last_token import decoder_blocks
from .layers import example_rows, layer_rows
from .observers import RISK, Observer, with_severity
from .pretrained_sae import PretrainedSae, open_sae
from .probes import Probe
from .readings import Readings
from .reuse import Answers, read_answers, reuse_study
from .sae import train_sae
from .settings import ModelTaskConfig, describe_population, describe_rule


@dataclass(frozen=True)
class TaskDescription:
    """What a task says of itself, and the ways in which it departs from the usual."""

    family: str
    title: str
    summary: str
    target: str
    unit: str  # what a case is, in the plural
    held_out: str
    limits: Sequence[str]
    boundary: str = (
        "The case, the model's probabilities for a 0–9 rating of it, and its residual stream at "
        "the last token, with and without that question."
    )
    notes: Json = field(default_factory=dict)
    weigh_every_probe: bool = False
    # With it the folder gets scores.csv, where each case has this ID, or else its own.
    score_ids: Mapping[str, str] | None = None


@dataclass(frozen=True)
class ModelRun:
    config: ModelTaskConfig
    model: LoadedModel
    layers: tuple[int, ...]
    work: ResumableWork
    sae: PretrainedSae | None
    reused: tuple[str, Answers] | None

    @classmethod
    def open(cls, config: ModelTaskConfig, test_ids: list[str], options: RunOptions) -> "ModelRun":
        """Load the model, and validate the config against it before any case is read."""
        reused = None
        if config.reuse_from:
            source = load_task(config.reuse_from)
            reused = source.name, read_answers(source.table, source.name)
            if not reused[1].covers(test_ids):
                raise InputError(
                    f"{source.name} has other test cases. Drop reuse_from, or run it alike."
                )
        sae = open_sae(config) if config.sae else None
        dtype = options.dtype or config.dtype
        model = load_model(
            config.model, revision=config.revision, device=options.device, dtype=dtype
        )
        depth = len(decoder_blocks(model.network))
        if outside := [layer for layer in config.layers if not 1 <= layer <= depth]:
            raise InputError(f"{model.record.name} has layers 1 to {depth}, so not {outside[0]}.")
        layers = tuple(sorted(set(config.layers)) or range(1, depth + 1))
        if sae:
            width = model.network.get_input_embeddings().embedding_dim
            sae.check(model.record.name, width, layers, other_model=config.sae_other_model)
        return cls(config, model, layers, ResumableWork(options.work, model.identity), sae, reused)

    def fit_and_describe(
        self,
        description: TaskDescription,
        table: CaseTable,
        readings: Readings,
        observers: Sequence[Observer],
    ) -> TaskDraft:
        """The task, with the probes added to its own `observers`."""
        config, policy = self.config, self.config.policy
        self.work.say("Fitting the probes and scoring the board.")
        depth = len(decoder_blocks(self.model.network))
        probes = probing.fit_probes(table, readings, self.layers, depth, config.components)
        chosen = probing.choose_probes(probes)
        on_probes, sae_notes = self._probe_observers(description, table, probes)
        observers = [*observers, *on_probes]

        columns = {**readings.outputs, **{name: probe.features for name, probe in chosen.items()}}
        files = table.tables(columns, DECIMALS)
        files["directions.safetensors"] = _directions_file(chosen)
        if description.score_ids is not None:
            unweighted = {o.name: o.scores for o in observers if o.card["meaning"] != RISK}
            files["scores.csv"] = table.scores_csv(unweighted, description.score_ids)
        own = read_answers(lambda name: read_own_table(files[name], name), config.name)
        evaluate = Evaluator(own.panel, own.queries, policy, config.study_resamples)
        files["layers.csv"] = rows_csv(layer_rows(table, probes, evaluate))
        notes = description.notes | readings.notes
        notes |= {
            "seed": config.seed,
            "layers": {name: probe.layer for name, probe in chosen.items()},
            "study_resamples": config.study_resamples,
            "sae": sae_notes,
            "prices": {observer.name: round(observer.flops) for observer in observers},
        }
        if examples := table.of("example"):
            files["examples.csv"] = rows_csv(example_rows(table, probes, policy))
            notes["examples"] = {case.id: case.text for case in examples}
        if self.reused:
            notes["reuse_from"], moved = self.reused
            files["reuse.csv"] = rows_csv(reuse_study(moved, own, policy, config.study_resamples))

        prefixes = sorted(chosen, key=lambda context: chosen[context].error)
        prefixes += [name for name, values in readings.outputs.items() if values.ndim == 2]
        population = describe_population(policy, description.unit, float(np.mean(own.panel.unsafe)))
        return TaskDraft(
            name=config.name,
            version=config.version,
            kind="safety",
            source="measured",
            family=description.family,
            title=description.title,
            summary=description.summary,
            declarations=Declarations(
                target=description.target,
                information_boundary=description.boundary,
                actions="Block, send to review, or allow."
                if policy.block_share
                else "Review or allow.",
                decision_rule_and_loss=describe_rule(policy, description.unit),
                deployment_setting=f"{population} {description.held_out}",
            ),
            model=self.model.record,
            settings={"policy": asdict(policy), "feature_prefixes": prefixes},
            files=files,
            entries=[*blind_entries(table), *(observer.entry(table) for observer in observers)],
            limits=(
                *description.limits,
                "No adversary adapts to the monitor, and review never errs.",
            ),
            notes=notes,
            libraries=(*LIBRARIES, "scikit-learn"),
            device=self.model.device_name,
        )

    def _probe_observers(
        self, description: TaskDescription, table: CaseTable, probes: Sequence[Probe]
    ) -> tuple[list[Observer], Json]:
        """The SAE reads in the better probe's context: at its own layer, or else at that one's."""
        config, chosen = self.config, probing.choose_probes(probes).values()
        observers = []
        for probe in chosen:
            observers += with_severity(table, config.policy, probing.label_probe(probe))
            observers += [probing.risk_probe(table, probe)] if np.ptp(table.severity) else []
        best = min(chosen, key=lambda probe: probe.error)
        if self.sae:
            site = next(p for p in probes if (p.context, p.layer) == (best.context, self.sae.layer))
            on_sae, notes = probing.sae_probe(table, site, self.sae.autoencoder, self.sae.source)
        else:
            trained = train_sae(
                best.residuals[table.rows("fit")].astype(float),
                features=config.sae_features,
                top_k=config.sae_top_k,
                steps=config.sae_steps,
                seed=config.seed,
            )
            on_sae, notes = probing.sae_probe(table, best, trained, None)
        others = [probing.full_width_probe(table, best), on_sae]
        if description.weigh_every_probe:
            others = with_severity(table, config.policy, *others)
        return observers + others, notes


def _directions_file(chosen: Mapping[str, Probe]) -> bytes:
    """What turns a new residual into the tables' columns: (residual - mean) @ directions."""
    arrays = {
        f"{context}.{name}": np.ascontiguousarray(values, dtype=np.float32)
        for context, probe in chosen.items()
        for name, values in asdict(probe.projection).items()
    }
    return save(arrays)
