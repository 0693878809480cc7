"""What a list of the user's own words gains, and what it costs in other speech.

Each term is in two sentences of synthetic speech. The other speech is the English clips, which hold none of
the terms. The bias was chosen on other terms, but with these clips in view.
"""

from benchmarks.material import engine, english_clips, joined, samples_of, word_error
from benchmarks.report import Table
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import terms_in
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.protocols import VoiceOptions

TERMS = terms_in(
    "Grafana, Kowalczyk, Nextcloud, Thessaly Vane, Okonkwo, Zigbee, Lisinopril, Tailscale, Marisela, "
    "Brannigan, Kestrelwood, Pydantic, Llandudno, Anneliese, Jellyfin, Tamsin, Duloxetine, Quillfeather, "
    "Harrowgate, Obuya, Wireguard, Kaelin, Rasmussen, Ferrowind, Bitwarden, Nakagawa, Zorvath, Katarzyna, "
    "Syncthing, Marlowe"
)
_CARRIERS = ("I wrote a note about {} this morning.", "{} came up again at the meeting.")


def measure() -> Table:
    recognizer, voice, clips = engine("parakeet"), engine("piper-kristin"), english_clips()
    spoken = [
        (term, joined(voice.open(VoiceOptions(), CancelToken()).speak(carrier.format(term))))
        for term in TERMS
        for carrier in _CARRIERS
    ]
    rows: list[tuple[object, ...]] = [
        ("", "terms written right", "word error in other speech", "false terms")
    ]
    for name, terms in (("no list", []), (f"a list of {len(TERMS)}", TERMS)):
        recognizer.set_hotwords(terms)
        right = sum(term.lower() in transcribe(recognizer, [audio]).text.lower() for term, audio in spoken)
        other = [transcribe(recognizer, [samples_of(clip)]).text for clip in clips]
        false = sum(text.count(term) for text in other for term in TERMS)
        rows.append(
            (name, f"{right} of {len(spoken)}", f"{word_error(list(clips.values()), other):.1f} %", false)
        )
    return rows
