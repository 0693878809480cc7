"""Configuring a recogniser for the user, transcribing a whole recording, and reporting missed speech."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from voicedesk.audio import Samples
from voicedesk.audio.timeline import Timeline
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import Settings, terms_in
from voicedesk.engines.common.spoken_languages import spoken_languages
from voicedesk.engines.protocols import (
    HotwordRecognizer,
    MultilingualRecognizer,
    Recognizer,
    Span,
    Transcript,
)

_MAX_NAMED_SPANS = 10


def configure_recognizer(engine: object, settings: Settings) -> None:
    """Gives the user's vocabulary and languages to a model that can use them."""
    if isinstance(engine, HotwordRecognizer):
        engine.set_hotwords(terms_in(settings.vocabulary))
    if isinstance(engine, MultilingualRecognizer):
        engine.expect(spoken_languages(settings.spoken_languages))


def transcribe(recognizer: Recognizer, blocks: Iterable[Samples]) -> Transcript:
    """Transcribes a whole recording. Memory holds one piece of audio at a time, however long it is."""
    stream, cancel = recognizer.open(live=False), CancelToken()
    for block in blocks:
        stream.feed(block)
        stream.commit(cancel)
    return stream.transcribe(cancel)


def on_timeline(transcript: Transcript, timeline: Timeline) -> Transcript:
    """Returns the transcript with the times that a player shows for its file."""
    spans = (Span(*timeline.span_of(word.start_s, word.end_s)) for word in transcript.words)
    words = (replace(word, **span._asdict()) for word, span in zip(transcript.words, spans, strict=True))
    unheard = (Span(*timeline.span_of(*span)) for span in transcript.unheard)
    return Transcript(tuple(words), timeline.time_of(transcript.audio_s), tuple(unheard))


def unheard_notice(unheard: Sequence[Span]) -> str:
    """Returns a sentence that tells the user where speech could not be recognised."""
    places = [
        f"{clock_time(start_s)}–{clock_time(end_s + 1)}" for start_s, end_s in unheard[:_MAX_NAMED_SPANS]
    ]
    more = f" and in {len(unheard) - len(places):,} more places" if len(unheard) > len(places) else ""
    return f"Some speech could not be made out, at {', '.join(places)}{more}."


def unheard_as_json(transcript: Transcript) -> dict[str, object]:
    """Returns the JSON field `unheard`, or an empty dictionary if all the speech has words."""
    return {"unheard": [times_as_json(*span) for span in transcript.unheard]} if transcript.unheard else {}


def times_as_json(start_s: float, end_s: float) -> dict[str, float]:
    return {"start": round(start_s, 3), "end": round(end_s, 3)}


def clock_time(seconds: float) -> str:
    """Returns a time as a player shows it, such as 4:05 or 1:02:03."""
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
