"""Word timestamps from the decoder's tokens and their cross-attention."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tokenizers import CompiledTokenizer

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.engines.protocols import Word
from voicedesk.engines.whisper.encoder import FRAME_SAMPLES
from voicedesk.runtime.convert.checkpoint import Floats

FRAME_S = FRAME_SAMPLES / SPEECH_RATE_HZ

# The first words of their letters' Unicode names. Only the former do without spaces between sentences too.
_NEVER_SPACED = ("CJK", "HIRAGANA", "KATAKANA")
_UNSPACED = (*_NEVER_SPACED, "THAI", "LAO ", "KHMER", "MYANMAR", "TIBETAN")
_SMOOTHED_FRAMES = 7
_QUIET = 0.05  # of the clip's loudest frame


def token_edges(attention: Sequence[Floats], frames: int) -> list[int]:
    """Returns each token's first frame, in the monotonic alignment that best fits the attention."""
    weights = np.stack(attention)[..., :frames]
    weights = (weights - weights.mean(axis=0)) / (weights.std(axis=0) + 1e-12)
    padded = np.pad(weights.mean(axis=1), ((0, 0), (_SMOOTHED_FRAMES // 2,) * 2), "edge")
    fit = np.median(sliding_window_view(padded, _SMOOTHED_FRAMES, axis=1), axis=2)
    totals = np.pad(fit.cumsum(axis=1), ((0, 0), (1, 0)))
    # A token's fit is its total at its end less that at its start, to which the best before it is added.
    gains, best = [], np.zeros(frames + 1)
    for total in totals:
        gains.append(best - total)
        best = total + np.maximum.accumulate(gains[-1])
    edges = [frames]
    for gain in reversed(gains):
        edges.append(int(gain[: edges[-1] + 1].argmax()))
    return edges[:0:-1]


def join_words(
    tokenizer: CompiledTokenizer, tokens: Sequence[int], edges: Sequence[int], probabilities: Sequence[float]
) -> list[Word]:
    """Joins tokens into timed words.

    A script without spaces gives a word for each token, so that subtitles can end within a sentence.
    """
    words: list[Word] = []
    spaced = False
    for text, first, end in _pieces(tokenizer, tokens):
        spaced = spaced or text[0].isspace()
        if not (piece := " ".join(text.split())):
            continue
        word = Word(
            piece, edges[first] * FRAME_S, edges[end] * FRAME_S, confidence=min(probabilities[first:end])
        )
        if not words:
            words.append(replace(word, attached=_written_in(piece, _NEVER_SPACED)))
        elif spaced or _written_in(piece, _UNSPACED):
            words.append(replace(word, attached=not spaced))
        else:
            words[-1] = words[-1].continued_by(word)
        spaced = text[-1].isspace()
    return words


def without_pauses(words: Sequence[Word], clip: Samples) -> Iterator[Word]:
    """Trims each word's quiet beginning and end, since the alignment shares the pauses among the words."""
    levels = clip[: len(clip) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES).std(axis=1)
    loud_s = (np.flatnonzero(levels > _QUIET * levels.max()) + 0.5) * FRAME_S
    for word in words:
        if len(own := loud_s[(word.start_s < loud_s) & (loud_s < word.end_s)]):
            yield replace(word, start_s=float(own[0] - FRAME_S / 2), end_s=float(own[-1] + FRAME_S / 2))
        else:
            yield word


def _pieces(tokenizer: CompiledTokenizer, tokens: Sequence[int]) -> Iterator[tuple[str, int, int]]:
    """Yields text with the range of tokens that spell it, since a character's bytes may lie in several."""
    stream, first = tokenizer.decode_stream(), 0
    for end, token in enumerate(tokens, start=1):
        if text := (stream.step(token) or "").replace("\N{REPLACEMENT CHARACTER}", ""):
            yield text, first, end
            first = end


def _written_in(piece: str, scripts: tuple[str, ...]) -> bool:
    """Whether the piece starts with a letter of one of these scripts.

    Marks and punctuation are not letters, so they stay with the word before them.
    """
    return piece[0].isalpha() and unicodedata.name(piece[0], "").startswith(scripts)
