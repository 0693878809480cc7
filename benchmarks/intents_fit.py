"""Fits `resources/intents/classifier.npz`. Run it as `python -m benchmarks.intents_fit`.

Each head is fitted by Adam, with dropout, to make the summed probability of an example's labels high.
"""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy import sparse

from benchmarks.intents_data import Example, from_people, held_out, model_written, requests
from benchmarks.material import CACHE, engine
from voicedesk.models.catalogue import ENCODER
from voicedesk.skills.understanding.classifier import WEIGHTS_FILE, Features, Head, features

_HIDDEN, _EPOCHS, _BATCH = 256, 22, 256
_RATE, _NGRAM_RATE, _DECAY = 2e-3, 4e-2, 2e-4
_INPUT_DROPOUT, _HIDDEN_DROPOUT, _NGRAM_DROPOUT = 0.5, 0.3, 0.3
_BUCKETS, _WORDING_BUCKETS = 1 << 14, 1 << 18  # with no embedding, one collision can raise a false alarm
_SLURP_WEIGHT, _CLINC_WEIGHT = 3.0, 0.5  # SLURP is small and varied, and CLINC150 large and repetitive
_EVERYDAY_WEIGHT = 0.3
_LEAST_NGRAM_WEIGHT = 0.15
_NGRAM_STEP = 1 / 16  # coarse weights compress well

Weighted = Sequence[tuple[Sequence[Example], float]]


def fit_heads(*, with_held_out: bool) -> dict[str, Head]:
    slurp, clinc = requests("slurp-devel")[::2], requests("clinc-train")
    if with_held_out:
        slurp, clinc = slurp + held_out()["SLURP"], clinc + held_out()["CLINC150"]
    written = model_written("skills", "lacking", "general")
    intents = [(from_people(slurp), _SLURP_WEIGHT), (from_people(clinc), _CLINC_WEIGHT), (written, 1.0)]
    everyday = [Example(each.text, frozenset(["ordinary"])) for examples, _ in intents for each in examples]
    safety = [(model_written("safety"), 1.0), (everyday, _EVERYDAY_WEIGHT)]
    return {
        "intents": fit(intents, _encoded),
        "emergencies": fit(safety, _encoded),
        "emergencies_by_wording": fit(
            safety, lambda texts: [features(text, None) for text in texts], _WORDING_BUCKETS
        ),
    }


def fit(
    sets: Weighted, featurise: Callable[[Sequence[str]], list[Features]], buckets: int = _BUCKETS
) -> Head:
    examples = [each for examples, _ in sets for each in examples]
    weights = np.concatenate([np.full(len(examples), weight, np.float32) for examples, weight in sets])
    labels = sorted({label for each in examples for label in each.labels})
    allowed = np.array([[label in each.labels for label in labels] for each in examples], np.float32)
    found = featurise([each.text for each in examples])
    embeddings, ngrams = np.stack([each.embedding for each in found]), _ngram_matrix(found, buckets)
    mean, spread = embeddings.mean(axis=0), embeddings.std(axis=0) + 1e-6
    inputs = (embeddings - mean) / spread

    random = np.random.default_rng(0)
    shapes = [
        (inputs.shape[1], _HIDDEN),
        (_HIDDEN,),
        (_HIDDEN, len(labels)),
        (len(labels),),
        (buckets, len(labels)),
    ]
    parameters = [np.zeros(shape, np.float32) for shape in shapes]
    parameters[0] += random.normal(0, max(inputs.shape[1], 1) ** -0.5, shapes[0])
    hidden, hidden_bias, output, output_bias, lexical = parameters
    means, squares = ([np.zeros_like(each) for each in parameters] for _ in range(2))
    batches = [
        rows
        for _ in range(_EPOCHS)
        for rows in np.array_split(random.permutation(len(examples)), len(examples) // _BATCH)
    ]

    def kept(shape: tuple[int, ...], dropout: float) -> np.ndarray:
        return (random.random(shape, np.float32) > dropout) / np.float32(1 - dropout)

    for step, rows in enumerate(batches, 1):
        x, grams = inputs[rows] * kept((len(rows), inputs.shape[1]), _INPUT_DROPOUT), ngrams[rows]
        grams.data *= kept(grams.data.shape, _NGRAM_DROPOUT)
        mask = kept((len(rows), _HIDDEN), _HIDDEN_DROPOUT)
        activations = np.maximum(x @ hidden + hidden_bias, 0) * mask
        logits = activations @ output + output_bias + grams @ lexical
        error = _softmax(logits) - _softmax(np.where(allowed[rows], logits, -np.inf))
        error *= weights[rows, None] / len(rows)
        back = error @ output.T * mask * (activations > 0)
        gradients = [x.T @ back, back.sum(axis=0), activations.T @ error, error.sum(axis=0), grams.T @ error]
        for parameter, gradient, mean_gradient, square in zip(
            parameters, gradients, means, squares, strict=True
        ):
            rate = (_NGRAM_RATE if parameter is lexical else _RATE) * (1 - step / len(batches))
            mean_gradient += 0.1 * (gradient - mean_gradient)
            square += 0.01 * (gradient * gradient - square)
            parameter -= rate * (
                mean_gradient / (np.sqrt(square / (1 - 0.99**step)) + 1e-5)
                + _DECAY / _RATE * parameter * (parameter is not lexical)
            )
    lexical = np.where(abs(lexical) < _LEAST_NGRAM_WEIGHT, 0, np.round(lexical / _NGRAM_STEP) * _NGRAM_STEP)
    return Head(
        np.array(labels),
        hidden / spread[:, None],
        hidden_bias - mean / spread @ hidden,
        output,
        output_bias,
        lexical,
    )


def save(heads: Mapping[str, Head]) -> None:
    arrays = {
        f"{head}.{name}": array if name == "labels" else array.astype(np.float16)
        for head, each in heads.items()
        for name, array in vars(each).items()
    }
    np.savez_compressed(WEIGHTS_FILE, **arrays)


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _ngram_matrix(found: Sequence[Features], buckets: int) -> sparse.csr_array:
    rows = [each.buckets(buckets) for each in found]
    counts = np.array([*map(len, rows)])
    values = np.repeat(np.maximum(counts, 1) ** -0.5, counts).astype(np.float32)
    return sparse.csr_array((values, np.concatenate(rows), np.cumsum([0, *counts])), (len(found), buckets))


def _encoded(texts: Sequence[str]) -> list[Features]:
    """Encoding takes minutes, so it is kept for as long as the features' code stays the same."""
    recipe = hashlib.sha256(inspect.getsource(features).encode()).hexdigest()[:12]
    path = CACHE / f"intents-{ENCODER.revision[:12]}-{recipe}.pickle"
    known = pickle.loads(path.read_bytes()) if path.exists() else {}
    if new := [text for text in dict.fromkeys(texts) if text not in known]:
        print(f"Encoding {len(new):,} sentences", file=sys.stderr)
        encoder = engine(ENCODER.id)
        known |= {text: features(text, encoder) for text in new}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(known))
    return [known[text]._replace(ngrams=features(text, None).ngrams) for text in texts]


if __name__ == "__main__":
    save(fit_heads(with_held_out=True))
