"""A process that dies of a signal while the backend "quick" is on. Its arguments say where, and which."""

import signal
import sys
import threading
from dataclasses import replace

import numpy as np
import onnxruntime
from onnx import parser

from voicedesk.hardware.crashes import watch
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.ort.session import OrtSession

GRAPH = '<ir_version: 10, opset_import: ["" : 21]> same (float[1] x) => (float[1] y) { y = Identity(x) }'


def main(where, name):
    running = threading.Event()

    def die(*_, **__):
        signal.raise_signal(signal.Signals[name])

    def hang(*_):
        running.set()
        threading.Event().wait()

    def run():
        backend = CPU if where == "cpu run" else replace(CPU, id="quick", device="gpu")
        session = OrtSession(parser.parse_model(GRAPH).SerializeToString(), Workload.TINY, backend)
        session.run({"x": np.zeros(1, np.float32)})

    watch(["quick"])
    setattr(
        onnxruntime.InferenceSession,
        "__init__" if where == "load" else "run",
        hang if where == "beside a run" else die,
    )
    (thread := threading.Thread(target=run, daemon=True)).start()
    if where == "beside a run" and running.wait(60):
        die()
    thread.join(60)


if __name__ == "__main__":
    main(*sys.argv[1:])
