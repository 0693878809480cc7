"""Run by the peers' Python, with a job's name and arguments. Prints its result as JSON."""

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


def transformers_logits(folder: str, target: str, *texts: str) -> list[str]:
    """Saves each text's logits. The weights are widened a matrix at a time, or they would take 12 GB."""
    import numpy as np
    import torch
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16).eval().requires_grad_(False)
    torch.nn.Linear.forward = lambda self, x: x @ self.weight.float().T
    for number, text in enumerate(texts):
        embedded = model.get_input_embeddings()(torch.tensor([json.loads(text)])).float()
        np.save(Path(target, f"{number}.npy"), model(inputs_embeds=embedded).logits[0].numpy())
    return [f"{target}/{number}.npy" for number in range(len(texts))]


def llama_logits(gguf: str, target: str, *texts: str) -> list[str]:
    import numpy as np

    model = _llama(gguf, logits_all=True)
    for number, text in enumerate(texts):
        model.reset()
        model.eval(json.loads(text))
        np.save(Path(target, f"{number}.npy"), model.scores[: model.n_tokens])
    return [f"{target}/{number}.npy" for number in range(len(texts))]


def llama_speeds(gguf: str, history: str, *runs: str) -> list[float]:
    """The milliseconds of each run of so many tokens, each after the same history."""
    model, times = _llama(gguf), []
    model.eval(list(range(100, 100 + int(history))))
    for count in runs:
        model.n_tokens, start = int(history), time.perf_counter()
        model.eval(list(range(500, 500 + int(count))))
        times.append(1000 * (time.perf_counter() - start))
    return times


def stack_wait_ms(gguf: str, system: str, *clips: str) -> list[float]:
    """The peer stack's median and worst wait, with the chat model in that file."""
    import peer_stack

    peer_stack.llama_q4 = Path
    turn = peer_stack.assistant(gguf, system)
    turn(clips[-1])  # to warm up
    rows = [turn(clip) for clip in clips]
    if any("<think>" in row["first_sentence"] for row in rows):
        raise RuntimeError("The peer's chat model thought first, which is not a fair wait.")
    waits = [row["wait_ms"] for row in rows]
    return [statistics.median(waits), max(waits)]


def _llama(gguf: str, **options: bool):
    import llama_cpp

    threads = os.cpu_count()
    return llama_cpp.Llama(
        gguf, n_ctx=2048, n_threads=threads, n_threads_batch=threads, verbose=False, **options
    )


def _samples(clip: str):
    import soundfile
    import soxr

    audio, rate = soundfile.read(clip, dtype="float32", always_2d=True)
    return soxr.resample(audio.mean(axis=1), rate, _RATE_HZ)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
