"""The skills in a program that keeps running, and so can ring."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from voicedesk.config.settings import SettingsStore
from voicedesk.skills.encoder import InstalledEncoder
from voicedesk.skills.skill import World
from voicedesk.skills.skillset import Skillset
from voicedesk.skills.store import Entry

if TYPE_CHECKING:
    from voicedesk.skills.schedule import Ringer


class Announcer(Protocol):
    """What the service needs of the conversation."""

    def announce(self, text: str, *, ring: bool = False) -> None: ...

    def start_afresh(self) -> None: ...


class SkillService(Skillset):
    """A skillset with a background thread that rings timers, alarms and reminders."""

    def __init__(
        self,
        settings: SettingsStore,
        change_settings: Callable[..., object],
        talk: Announcer,
        notify: Callable[[str], object],
    ) -> None:
        world = World(lambda: settings.current, change_settings, start_afresh=self._start_afresh)
        super().__init__(world, notify, InstalledEncoder(notify))
        self._announcer = talk
        self.on_due: Callable[[str, Sequence[Entry]], object] = lambda text, entries: notify(text)
        """Is given the words and the entries when something first rings."""
        self.on_change: Callable[[], object] = lambda: None
        """Is called when a timer, alarm or reminder has changed, even by another program."""
        self._ringer: Ringer | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="timers", daemon=True)

    def start(self) -> None:
        """Warms up while the models load, so as not to slow the first turn, and then watches the timers."""
        self._thread.start()

    def silence(self) -> None:
        """Stops repeating what rang, since the user has noticed it."""
        if self._ringer:
            self._ringer.silence()

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()

    def _watch(self) -> None:
        self.load_classifier()  # first, since it loads without the GIL, which the models' imports need now
        self.warm()
        while not self.world.store.path.exists():  # until then, there is nothing to load either
            if self._closed.wait(1):
                return
        from voicedesk.skills.schedule import Ringer

        self._ringer = Ringer(self.world, self._ring, self._notify, lambda: self.on_change())
        self._ringer.watch(self._closed)

    def _ring(self, text: str, is_first: bool) -> None:
        if is_first and self._ringer:
            self.on_due(text, self._ringer.last_rung)
        self._announcer.announce(text, ring=True)

    def _start_afresh(self, said: str) -> None:
        self._announcer.start_afresh()
        self._announcer.announce(said)  # the turn that asked has just been ended, with its reply
