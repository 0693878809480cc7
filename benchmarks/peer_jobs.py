"""Run by the peers' Python, with a job's name and arguments. Prints its result as JSON."""

import ctypes
import json
import os
import statistics
import sys
import time
from pathlib import Path

_RATE_HZ = 16_000


def transformers_transcripts(folder: str, *clips: str) -> list[str]:
    from transformers import AutoProcessor, ParakeetForTDT

    processor, model = AutoProcessor.from_pretrained(folder), ParakeetForTDT.from_pretrained(folder).eval()
    texts = []
    for clip in clips:
        inputs = processor(_samples(clip), sampling_rate=_RATE_HZ)
        tokens = model.generate(**inputs, return_dict_in_generate=True).sequences
        texts += processor.batch_decode(tokens, skip_special_tokens=True)
    return texts


def whisper_transcripts(folder: str, *clips: str) -> list[str]:
    """Greedy, in whatever language it detects."""
    from tokenizers import Tokenizer
    from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

    model = WhisperForConditionalGeneration.from_pretrained(folder).eval()
    extractor = WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
    tokenizer, texts = Tokenizer.from_file(str(Path(folder, "tokenizer.json"))), []
    for clip in clips:
        inputs = extractor(_samples(clip), sampling_rate=_RATE_HZ, return_tensors="pt")
        (tokens,) = model.generate(**inputs, task="transcribe", num_beams=1).tolist()
        texts.append(tokenizer.decode(tokens, skip_special_tokens=True).strip())
    return texts


def faster_whisper_ms(folder: str, *clips: str) -> list[list[float]]:
    """Greedy, in int8. For each English clip: detecting the language, and then being told it."""
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import WhisperModel

    if not Path(target := f"{folder}.ctranslate2", "tokenizer.json").exists():
        converter = TransformersConverter(folder, copy_files=["tokenizer.json"])
        converter.convert(target, quantization="int8", force=True)
    model = WhisperModel(target, device="cpu", compute_type="int8", cpu_threads=os.cpu_count())

    def ms(clip: str, language: str | None) -> float:
        samples, start = _samples(clip), time.perf_counter()
        segments, _ = model.transcribe(samples, language, beam_size=1, temperature=0, without_timestamps=True)
        if not "".join(segment.text for segment in segments):  # it decodes only as they are read
            raise RuntimeError(f"faster-whisper heard nothing in {clip}")
        return 1000 * (time.perf_counter() - start)

    ms(clips[0], "en")  # to warm up
    return [[ms(clip, language) for clip in clips] for language in (None, "en")]


def llama_speeds(folder: str, form: str, prompt_tokens: str, steps: str) -> list[float]:
    """The median milliseconds of one token's step."""
    import llama_cpp
    from peer_models import write_gguf

    target = Path(f"{folder}.{form}.gguf")
    if not target.exists():
        write_gguf(Path(folder), halves := target.with_suffix(".f16"))
        parameters = llama_cpp.llama_model_quantize_default_params()
        parameters.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{form}")
        llama_cpp.llama_model_quantize(bytes(halves), bytes(target), ctypes.byref(parameters))
        halves.unlink()
    threads = os.cpu_count()
    model = llama_cpp.Llama(
        str(target), n_ctx=2048, n_threads=threads, n_threads_batch=threads, verbose=False
    )
    model.eval(range(100, 100 + int(prompt_tokens)))
    times = []
    for token in range(500, 500 + int(steps)):
        start = time.perf_counter()
        model.eval([token])
        times.append(time.perf_counter() - start)
    return [1000 * statistics.median(times)]


def _samples(clip: str):
    import soundfile
    import soxr

    audio, rate = soundfile.read(clip, dtype="float32", always_2d=True)
    return soxr.resample(audio.mean(axis=1), rate, _RATE_HZ)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
