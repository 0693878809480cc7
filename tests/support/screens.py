"""Every screen of the window, each as a function that takes a `User` there."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from PySide6.QtWidgets import QAbstractButton, QAbstractScrollArea, QLabel

from tests.support.machines import pretend
from tests.support.window import TIMINGS
from voicedesk.app.model_events import (
    CHOSEN,
    BetterModelsFound,
    HardwareListed,
    Installing,
    ModelsFailed,
    ModelsListed,
    ModelsLoaded,
    QueueChanged,
    SetupNeeded,
)
from voicedesk.app.server_watch import ServersDown
from voicedesk.app.task_queue import Task
from voicedesk.conversation.events import Answering, Confirmed, Heard, Phase, PhaseChanged, Replied, TurnEnded
from voicedesk.conversation.tool_use.approvals import ApprovalNeeded
from voicedesk.doctor.checks import Check, ChecksFinished
from voicedesk.events import Notice
from voicedesk.gui.history.dialogs import DeleteQuestion, RenameQuestion
from voicedesk.gui.models.download_question import BetterQuestion, DownloadQuestion, TermsQuestion
from voicedesk.gui.voices.new_voice import NewVoiceDialog
from voicedesk.hardware.results import BackendStatus
from voicedesk.install.offers import Offer
from voicedesk.install.overview import overview
from voicedesk.models.catalogue import MODELS, PROFILES
from voicedesk.models.progress import Progress
from voicedesk.skills.schedule import after
from voicedesk.skills.store import Entry

OFFERS = [
    Offer(
        PROFILES["light"],
        (MODELS["parakeet"], MODELS["smollm2-360m"]),
        3_200_000_000,
        recommended=True,
        wait_s=0.3,
    ),
    Offer(
        PROFILES["standard"],
        (MODELS["parakeet"], MODELS["qwen3-4b"]),
        10_600_000_000,
        recommended=False,
        wait_s=2.0,
    ),
]


NO_CONNECTION = "Cannot download Parakeet. Check the connection and try again; what has arrived is kept."
SERVER_DOWN = (
    "The chat server at localhost:8080 cannot be reached. Check that it is running, and its address."
)
RUNNING = QueueChanged((Task(CHOSEN, "install", state="running"),))
LIGHT = ModelsLoaded(
    {"asr": MODELS["parakeet"], "llm": MODELS["smollm2-360m"], "tts": MODELS["piper-ljspeech"]}
)


def store(user, *entries):
    """Stores entries, and waits until the window has them."""
    service, listed = user.assistant.entries, user.assistant.entries.listed
    service.change(user.assistant.skills.world.store.adding(*entries))
    user.wait_until(lambda: service.listed != listed)
    user.receive()


def timer(user, name, length_s, gone_s=0):
    due = after(user.assistant.skills.world.now(), length_s - gone_s)
    return Entry("timer", name, due=due, length_s=length_s)


def confirmed_turn(user, number, heard, reply):
    user.receive(
        Heard(number, heard, True),
        Replied(number, reply),
        Answering(number, TIMINGS),
        Confirmed(number, True),
        TurnEnded(number, heard, reply, False),
    )
    user.find("Undo this change")


def list_models(user):
    with pytest.MonkeyPatch.context() as patch:
        pretend(user.assistant.store, patch, 16, cpu_gb_per_s=24)
        statuses = overview(user.assistant.store)
    user.receive(LIGHT, ModelsListed(statuses, Path("/home/sam/models"), 50 * 10**9))


def conversation(user):
    user.receive_turn(1, "Hello", "Hi.")
    user.receive(PhaseChanged(Phase.SPEAKING), Notice("Mind the gap."))
    user.type("draft")


def timers(user):
    store(user, timer(user, "pasta", 720, 300), timer(user, "egg", 420), timer(user, "", 7200))
    confirmed_turn(user, 1, "Set an egg timer for 7 minutes", "Egg timer set for 7 minutes.")


def due(user):
    now = user.assistant.skills.world.now()
    store(
        user,
        timer(user, "pasta", 720, 300),
        Entry("due", "to call the dentist about my appointment", due=now),
    )


def lists(user):
    items = [
        Entry("item", text, "shopping")
        for text in ("oat milk", "eggs", "a loaf of rye bread from the market")
    ]
    store(user, *items, timer(user, "tea", 240), Entry("note", "The boiler was serviced in May."))
    user.click("Lists")
    user.click("eggs")


def voices(user):
    user.click("Voices")
    list_models(user)


def models(user):
    user.open_settings("Models")
    list_models(user)


def hardware(user):
    user.open_settings("Hardware")
    found = [
        BackendStatus("cpu", True, "4 cores.", True),
        BackendStatus("cuda", False, "No NVIDIA driver was found.", True),
    ]
    user.receive(LIGHT, HardwareListed(found))


def doctor(user):
    user.open_settings("Doctor")
    missing = Check("sound", "microphone", "problem", "None was found.", "Plug one in.")
    user.receive(ChecksFinished((missing, Check("sound", "speaker", "ok", "Built-in.")), True))


def not_now(user):
    user.receive(PhaseChanged(Phase.LOADING), SetupNeeded(OFFERS, []))
    user.click("Not now")


SCREENS = {
    "welcome": lambda user: None,
    "conversation": conversation,
    "timers": timers,
    "due": due,
    "history": lambda user: user.click("History"),
    "first run": lambda user: user.receive(SetupNeeded(OFFERS, [])),
    "not now": not_now,
    "confirmation": lambda user: user.receive(SetupNeeded([], [MODELS["parakeet"]])),
    "better models": lambda user: user.receive(BetterModelsFound(OFFERS[1])),
    "download": lambda user: user.receive(
        PhaseChanged(Phase.LOADING), RUNNING, Installing(Progress("parakeet", "download", 10**8, 10**9))
    ),
    "failure": lambda user: user.receive(
        ModelsFailed(
            NO_CONNECTION,
            in_download=True,
        ),
        PhaseChanged(Phase.ERROR),
    ),
    "server down": lambda user: user.receive(ServersDown((SERVER_DOWN,))),
    "approval": lambda user: user.receive(ApprovalNeeded("Turn on a light", {"room": "kitchen"})),
    "lists": lists,
    "files": lambda user: user.click("Files"),
    "voices": voices,
    "settings": lambda user: user.tap("Ctrl+,"),
    "models": models,
    "hardware": hardware,
    "doctor": doctor,
}


DIALOGS = {
    "download question": lambda window: DownloadQuestion(window, [MODELS["drama3"], MODELS["parakeet"]]),
    "better question": lambda window: BetterQuestion(window, OFFERS[1]),
    "terms": lambda window: TermsQuestion(window, MODELS["drama3"]),
    "rename": lambda window: RenameQuestion(window, "Sky", print),
    "delete": lambda window: DeleteQuestion(window, "Why is the sky blue?", print),
    "new voice": lambda window: NewVoiceDialog(window, SimpleNamespace(stop=lambda: None)),
}


def clipped(user):
    """Returns the texts of the labels and buttons that are squeezed, or that reach past their parents."""
    return [
        each.text() or each.accessibleName()
        for each in [*user.visible(QLabel), *user.visible(QAbstractButton)]
        if _is_squeezed(each) or _overhangs(each)
    ]


def _is_squeezed(widget):
    if not widget.text():
        return False
    if widget.hasHeightForWidth():
        return widget.height() < widget.heightForWidth(widget.width())
    hint = widget.sizeHint()
    return widget.width() < hint.width() or widget.height() < hint.height()


def _overhangs(widget):
    """What lies above or below a scroll area's view can be scrolled to, so only its sides count."""
    while not widget.isWindow():
        parent, box = widget.parentWidget(), widget.geometry()
        scrolls = isinstance(parent.parentWidget(), QAbstractScrollArea)
        if box.right() >= parent.width() or (box.bottom() >= parent.height() and not scrolls):
            return True
        widget = parent
    return False
