"""Runs benchmarks, prints their tables and updates those that docs/performance.md holds."""

import argparse
import compileall
import importlib
import sys

import voicedesk  # noqa: F401  (turns ONNX Runtime's telemetry off before anything loads it)
from benchmarks.report import ROOT, Skipped, publish

PARTS = {
    "wait": "the real window against the peer stack, over 100 turns",
    "start": "start to ready, the window's longest stall and the idle cost, in a minute",
    "hands_free": "pauses, echoes, interruptions and noise, in simulated rooms",
    "hands_free_wait": "hands-free against push-to-talk in the real window, and the idle cost",
    "dictation": "key release to text in another program, after 3 s and 30 s of speech",
    "clean_up": "dictation's rules on spoken cases, and on read speech",
    "larger": "the wait with SmolLM2-1.7B and SmolLM3-3B",
    "cores": "the wait on 2 and 8 cores, on random weights",
    "recognition": "word error and speed against the peers",
    "lost_speech": "sentences lost from long mixes of speakers, and words invented from noise",
    "early": "what recognising early costs, in noise too",
    "vocabulary": "what a list of the user's own words gains and costs",
    "understanding": "where people's requests go, and what that adds to a turn",
    "conversations": "whole conversations, checked against what is stored",
    "emergencies": "emergencies caught, and ordinary questions taken for one",
    "history": "searching 100,000 turns",
    "languages": "telling the language, and answering in it",
    "long_audio": "transcribing an hour",
    "files": "how often the passage that is quoted from a file holds the answer",
    "quantisation": "what each weight format costs SmolLM3, against llama.cpp",
    "tokens": "reading and writing speed against llama.cpp",
    "voice": "streamed speech against whole sentences",
    "kokoro": "its speed, first sound and word error against the published graph",
    "homographs": "English words with two pronunciations, against eSpeak NG alone",
    "conversion": "time and memory at install",
    "answers": "each chat model on 100 requests, and the jobs that it can be given",
    "tool_calls": "SmolLM3-3B with the skills and an MCP server",
    "ctl": "how long `voicedesk ctl` takes",
    "soak": "1,000 turns of restless use",
    "whisper": "its word error against transformers",
    "whisper_speed": "against faster-whisper",
    "moss": "against its makers' runtime",
    "omni_tokens": "LLaMA-Omni on the CPU against llama.cpp",
    "gpu": "full-size models on CUDA and WebGPU, against PyTorch",
    "drama3": "its speed and memory on CUDA, WebGPU and the CPU",
    "vibevoice": "its speed on WebGPU",
    "omni": "the wait for LLaMA-Omni's own voice on WebGPU",
    "studio": "the wait through Parakeet, LLaMA-Omni and Drama 3 on CUDA and WebGPU",
}

parser = argparse.ArgumentParser(
    "./run bench",
    description="Run it on a quiet machine. All parts take about two hours.",
    epilog="\n".join(f"{name:18} {summary}" for name, summary in PARTS.items()),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument("parts", nargs="*", metavar="PART", help="by default, all")
chosen = parser.parse_args().parts or list(PARTS)
if unknown := set(chosen) - set(PARTS):
    parser.error(f"there is no part called {unknown.pop()}; choose from {', '.join(PARTS)}")
compileall.compile_dir(ROOT / "voicedesk", quiet=1)  # as in an installed copy, whatever this shell says
for part in chosen:
    print(f"== {part}: {PARTS[part]}", file=sys.stderr, flush=True)
    try:
        publish(part, importlib.import_module(f"benchmarks.{part}").measure())
    except Skipped as reason:
        print(f"Skipped: {reason}", file=sys.stderr)
