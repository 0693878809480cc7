"""The process in which eSpeak NG runs. It is GPL, keeps global state and exits on some errors.

Run as a script, with a language as its argument. Each line in is a JSON list of texts, and each line out
a JSON list of their phonemes, with ^ between the letters of one phoneme. A text may give a word in eSpeak's
own notation, as [[r'Ed]].
"""

import ctypes
import json
import os
import signal
import sys

import espeakng_loader

_NO_AUDIO = 2
_UTF8 = 1
_TIED_IPA = 2 | 0x80 | ord("^") << 8
_PHONEME_INPUT = 0x100


def main(language: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its parent closes the pipe
    espeak = ctypes.CDLL(espeakng_loader.get_library_path())
    espeak.espeak_TextToPhonemes.restype = ctypes.c_char_p
    # eSpeak cannot open a long data path, nor on Windows a non-ASCII one.
    os.chdir(espeakng_loader.get_data_path())
    if espeak.espeak_Initialize(_NO_AUDIO, 0, b".", 0) < 0 or espeak.espeak_SetVoiceByName(language.encode()):
        sys.exit(1)
    # Only a synthesis can turn on the reading of [[phonemes]], which then stays on.
    espeak.espeak_Synth(b"", ctypes.c_size_t(1), 0, 1, 0, _UTF8 | _PHONEME_INPUT, None, None)
    for line in sys.stdin:
        print(json.dumps([_phonemes(espeak, text) for text in json.loads(line)]), flush=True)


def _phonemes(espeak: ctypes.CDLL, text: str) -> str:
    encoded = text.encode(errors="ignore")
    rest = ctypes.c_char_p(encoded)
    clauses = []
    while rest.value is not None:  # each call reads one clause and moves the pointer on
        clauses.append(espeak.espeak_TextToPhonemes(ctypes.byref(rest), _UTF8, _TIED_IPA) or b"")
    return b" ".join(clauses).decode(errors="ignore")


if __name__ == "__main__":
    main(sys.argv[1])
