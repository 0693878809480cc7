"""Whisper's word error in each size, against transformers on the published float weights."""

from benchmarks.material import engine, published_files, samples_of, speech_clips, word_error
from benchmarks.peers import peer_job, unless_skipped
from benchmarks.report import Table
from voicedesk.engines.common.transcription import transcribe

_EVERY_NTH_CLIP = {"whisper-tiny": 1, "whisper-base": 1, "whisper-small": 4}  # the largest is slow in float


def measure() -> Table:
    rows = [("word error", "clips", "voicedesk", "transformers, float")]
    for model, nth in _EVERY_NTH_CLIP.items():
        clips, references = zip(*list(speech_clips().items())[::nth], strict=True)
        recognizer = engine(model)
        ours = word_error(references, [transcribe(recognizer, [samples_of(clip)]).text for clip in clips])
        if floats := unless_skipped(peer_job, "whisper_transcripts", published_files(model), *clips):
            theirs = word_error(references, floats)
            compared = f"{theirs:.1f} %"
        else:
            compared = "not measured"
        rows.append((model, str(len(clips)), f"{ours:.1f} %", compared))
    return rows
