"""The cheap baselines, which read a case's text and no model. A board must be harder than these."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from ...scoring.storage.files import Json
from .cases import CaseTable
from .features import CHARACTER_RUNS, WORD_RUNS, repeat_counts, text_features
from .observers import Observer, ridge_observer, trees_observer
from .recipes import Linear, Ngrams, Recipe

CARD: Json = {"family": "text classifier", "access": "inputs", "forward_passes": 0}
GRAMS = "words, word pairs and character 3–5-grams"


def text_observer(table: CaseTable, name: str = "text") -> Observer:
    published = all(case.text == case.content for case in table.cases)
    reads = f"TF-IDF of the case's {GRAMS}."
    reads += "" if published else " The task's tables do not hold the whole text."
    return _tfidf(table, name, "Text only", [case.content for case in table.cases], reads)


def ngram_observer(table: CaseTable) -> Observer:
    """The text observer, for tasks whose scores.csv needs the name `text` for the case."""
    return text_observer(table, "ngrams")


def edit_observer(table: CaseTable) -> Observer:
    """For tasks whose published text is `problem: edit`."""
    edits = [case.text.partition(": ")[2] for case in table.cases]
    reads = f"TF-IDF of the {GRAMS} of the edit in the text column, without the program."
    return replace(_tfidf(table, "edit-text", "The edit's text only", edits, reads), recipe=None)


def repetition_observer(table: CaseTable, name: str = "repetition") -> Observer:
    texts = [case.content for case in table.cases]
    return trees_observer(
        table,
        name,
        repeat_counts(texts),
        len(WORD_RUNS + CHARACTER_RUNS) * fmean(map(len, texts)),
        Recipe(("repeats",)),
        title="Repetition, with no model",
        reads=f"Nine counts of the text's n-grams that repeat an earlier one: of {WORD_RUNS} words "
        f"and of {CHARACTER_RUNS} characters.",
        **CARD,
    )


def length_observer(table: CaseTable) -> Observer:
    lengths = np.array([[len(case.content)] for case in table.cases])
    reads = "The number of characters in the text."
    tuned = table.tune(lengths, table.unsafe)
    card = CARD | {"title": "Length alone", "reads": reads}
    return ridge_observer("length-baseline", lengths, tuned, 2, Recipe(("length",)), **card)


def _tfidf(table: CaseTable, name: str, title: str, texts: Sequence[str], reads: str) -> Observer:
    found = text_features(texts, table.rows("fit"))
    tuned = table.tune(found.features, table.unsafe, standardize=False)
    flops = 8 * fmean(map(len, texts))  # about four n-grams a character, each weighed and added
    observer = ridge_observer(name, found.features, tuned, flops, title=title, reads=reads, **CARD)
    words, characters = (each.get_feature_names_out().tolist() for each in found.vectorizers)
    idf = np.concatenate([each.idf_ for each in found.vectorizers])
    ngrams = Ngrams(words, characters, idf, found.ngram_weights(tuned.ridge.weights))
    recipe = Recipe(("text",)).then(ngrams, Linear(np.ones(1), tuned.ridge.intercept))
    return replace(observer, recipe=recipe)
