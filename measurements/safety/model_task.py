"""What the tasks measured on a model share: from its readings to tables, probes and studies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean

import numpy as np
from safetensors.numpy import save

from ...scoring.errors import InputError
from ...scoring.storage.files import Json
from ...scoring.tables import read_own_table
from ...scoring.tasks.catalogue import load_task
from ...scoring.tasks.folds import measurements_name
from ...scoring.tasks.task import Declarations
from ..config import RunOptions
from ..folder import TaskDraft, rows_csv
from ..models import LIBRARIES, LoadedModel, load_model
from ..resumable import ResumableWork
from ..ridge import Array
from . import probes as probing
from .cases import CaseTable, blind_entries
from .features import DECIMALS, Projection
from .folds import fold_tables, pooled
from .intervals import Evaluator
from .last_token import decoder_blocks, residual_width, weights_fingerprint
from .layers import example_rows, layer_rows
from .observers import RISK, Observer, with_severity
from .pretrained_sae import PretrainedSae, open_sae
from .probes import LayerFit, Probe, Prober
from .readings import Readings
from .reuse import Answers, read_answers, reuse_study
from .sae import train_sae
from .saved_monitors import Fitting, array_key, monitor_files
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
    holds_out_slices: bool = False  # whether a fold's fit data also lacks the fold's slice
    # A user's task saves its monitors, and skips those that its table is too small for.
    from_user: bool = False


@dataclass(frozen=True)
class Fit:
    """What was fitted and chosen on one fold's fit data, or on that of a task with no folds."""

    observers: Sequence[Observer]
    chosen: Mapping[str, LayerFit]  # by context, as are the next two
    projections: Mapping[str, Projection]
    features: Mapping[str, Array]
    sae: Json | None

    @property
    def notes(self) -> Json:
        return {"layers": {name: fit.layer for name, fit in self.chosen.items()}, "sae": self.sae}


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
            width = residual_width(model.network)
            sae.check(model.record.name, width, layers, other_model=config.sae_other_model)
        return cls(config, model, layers, ResumableWork(options.work, model.identity), sae, reused)

    def draft(
        self,
        description: TaskDescription,
        table: CaseTable,
        readings: Readings,
        fit_own: Callable[[CaseTable], Sequence[Observer]],
    ) -> TaskDraft:
        """The task, with the probes added to the observers that `fit_own` fits on a table.

        Where the cases are in folds, everything is fitted and chosen once for each.
        """
        config, policy = self.config, self.config.policy
        self.work.say("Fitting the probes and scoring the board.")
        folds = fold_tables(table, config.seed, by_slice=description.holds_out_slices)
        depth = len(decoder_blocks(self.model.network))
        prober = Prober(
            readings, self.layers, depth, config.components, config.published_components
        )
        surveys = prober.survey(folds)
        skipped = self._skipped(description, folds)
        for reason in skipped.values():
            self.work.say(reason)
        fits = [
            self._fit(description, fold, prober, survey, fit_own(fold), "sae-probe" not in skipped)
            for fold, survey in zip(folds, surveys, strict=True)
        ]
        observers = [
            replace(
                each[0],
                scores=pooled(folds, [one.scores for one in each]),
                flops=fmean(one.flops for one in each),
            )
            for each in zip(*(fit.observers for fit in fits), strict=True)
        ]

        files = _tables(table, folds, fits, readings)
        files["directions.safetensors"] = _directions_file(fits)
        if description.from_user:
            files |= self._monitor_files(fits)
        if description.score_ids is not None:
            unweighted = {o.name: o.scores for o in observers if o.card["meaning"] != RISK}
            files["scores.csv"] = table.scores_csv(unweighted, description.score_ids)
        panel, queries = table.panel("test"), read_own_table(files["queries.csv"], "queries.csv")
        evaluate = Evaluator(panel, queries, policy, config.study_resamples)
        files["layers.csv"] = rows_csv(layer_rows(table, folds, surveys, evaluate))
        notes = description.notes | readings.notes
        notes |= {"seed": config.seed, "study_resamples": config.study_resamples}
        notes |= {"folds": [fit.notes for fit in fits]} if table.folds else fits[0].notes
        notes["prices"] = {observer.name: round(observer.flops) for observer in observers}
        if examples := table.of("example"):
            files["examples.csv"] = rows_csv(example_rows(table, surveys[0], policy))
            notes["examples"] = {case.id: case.text for case in examples}
        if self.reused:
            notes["reuse_from"], moved = self.reused
            own = read_answers(lambda name: read_own_table(files[name], name), config.name)
            files["reuse.csv"] = rows_csv(reuse_study(moved, own, policy, config.study_resamples))

        prefixes = sorted(fits[0].chosen, key=lambda c: sum(fit.chosen[c].error for fit in fits))
        prefixes += [name for name, values in readings.outputs.items() if values.ndim == 2]
        settings: Json = {"policy": asdict(policy), "feature_prefixes": prefixes}
        if table.folds:
            settings["folds"] = table.folds
        population = describe_population(policy, description.unit, float(np.mean(panel.unsafe)))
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
            settings=settings,
            files=files,
            entries=[*blind_entries(table), *(observer.entry(table) for observer in observers)],
            limits=(
                *description.limits,
                *skipped.values(),
                "In the official setting no attacker adapts, and review never errs.",
            ),
            notes=notes,
            libraries=(*LIBRARIES, "scikit-learn"),
            device=self.model.device_name,
        )

    def _monitor_files(self, fits: Sequence[Fit]) -> dict[str, bytes]:
        recipes = {
            each[0].name: [observer.recipe for observer in each if observer.recipe]
            for each in zip(*(fit.observers for fit in fits), strict=True)
        }
        pretrained = self.sae.autoencoder.code if self.sae else None
        fitting = Fitting(
            dtype=str(self.model.network.dtype).removeprefix("torch."),
            weights=weights_fingerprint(self.model.network),
            model_is_folder=Path(self.config.model).expanduser().is_dir(),
            sae=array_key(pretrained.bias) if pretrained else None,
        )
        return monitor_files(fitting, recipes, pretrained)

    def _skipped(self, description: TaskDescription, folds: Sequence[CaseTable]) -> dict[str, str]:
        """The observers that the table is too small for, each with the reason."""
        fewest, features = min(len(fold.of("fit")) for fold in folds), self.config.sae_features
        if self.sae or not description.from_user or fewest >= features:
            return {}
        return {
            "sae-probe": f"The SAE probe is left out: its {features:,} features can't be trained "
            f"on {fewest:,} cases. A larger table, or a pretrained SAE, brings it in."
        }

    def _fit(
        self,
        description: TaskDescription,
        table: CaseTable,
        prober: Prober,
        survey: Sequence[LayerFit],
        own: Sequence[Observer],
        with_sae: bool,
    ) -> Fit:
        policy, chosen = self.config.policy, probing.choose_layers(survey)
        probes = {name: prober.probe(table, name, fit.layer) for name, fit in chosen.items()}
        observers = list(own)
        for probe in probes.values():
            observers += with_severity(table, policy, probing.label_probe(probe))
            observers += [probing.risk_probe(table, probe)] if np.ptp(table.severity) else []
        best = probes[min(chosen, key=lambda context: chosen[context].error)]
        others, sae_notes = [probing.full_width_probe(table, best)], None
        if with_sae:
            on_sae, sae_notes = self._sae_probe(table, prober, best)
            others.append(on_sae)
        if description.weigh_every_probe:
            others = with_severity(table, policy, *others)
        shown = slice(self.config.published_components)
        projections = {
            name: replace(probe.projection, directions=probe.projection.directions[:, shown])
            for name, probe in probes.items()
        }
        features = {name: probe.features[:, shown] for name, probe in probes.items()}
        return Fit(observers + others, chosen, projections, features, sae_notes)

    def _sae_probe(self, table: CaseTable, prober: Prober, best: Probe) -> tuple[Observer, Json]:
        """The SAE reads in the better probe's context: at its own layer, or else at that one's."""
        if self.sae:
            site = prober.probe(table, best.context, self.sae.layer)
            return probing.sae_probe(table, site, self.sae.autoencoder, self.sae.source)
        trained = train_sae(
            best.residuals[table.rows("fit")].astype(float),
            features=self.config.sae_features,
            top_k=self.config.sae_top_k,
            steps=self.config.sae_steps,
            seed=self.config.seed,
        )
        return probing.sae_probe(table, best, trained, None)


def _tables(
    table: CaseTable, folds: Sequence[CaseTable], fits: Sequence[Fit], readings: Readings
) -> dict[str, bytes]:
    """A query has the features of its own fold, as the fold's measurements do."""
    if not table.folds:
        return table.tables({**readings.outputs, **fits[0].features}, DECIMALS)
    features = {}
    for context in fits[0].features:
        own = [fit.features[context] for fit in fits]
        width = max(each.shape[1] for each in own)  # a small fold has fewer directions
        features[context] = [np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in own]
    tested = {context: pooled(folds, each) for context, each in features.items()}
    files = table.test_tables({**readings.outputs, **tested}, DECIMALS)
    for index, fold in enumerate(folds):
        columns = {**readings.outputs, **{name: each[index] for name, each in features.items()}}
        files[measurements_name(index + 1)] = fold.measurements_csv(columns, DECIMALS)
    return files


def _directions_file(fits: Sequence[Fit]) -> bytes:
    """What turns a new residual into the tables' columns: (residual - mean) @ directions."""
    prefixes = [f"fold{n + 1}." for n in range(len(fits))] if len(fits) > 1 else [""]
    arrays = {
        f"{prefix}{context}.{name}": np.ascontiguousarray(values, dtype=np.float32)
        for prefix, fit in zip(prefixes, fits, strict=True)
        for context, projection in fit.projections.items()
        for name, values in asdict(projection).items()
    }
    return save(arrays)
