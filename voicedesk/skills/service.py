"""The skills in a program that keeps running, and so can ring."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from voicedesk.config.settings import SettingsStore
from voicedesk.skills.skill import World
from voicedesk.skills.skillset import Skillset

if TYPE_CHECKING:
    from voicedesk.skills.schedule import Ringer


class Talk(Protocol):
    def announce(self, text: str, *, ring: bool = False) -> None: ...

    def start_afresh(self) -> None: ...


class SkillService(Skillset):
    def __init__(
        self,
        settings: SettingsStore,
        change_settings: Callable[..., object],
        talk: Talk,
        notify: Callable[[str], object],
    ) -> None:
        super().__init__(
            World(lambda: settings.current, change_settings, start_afresh=self._start_afresh), notify
        )
        self._talk = talk
        self._ringer: Ringer | None = None
        self._closed = threading.Event()
        self._watching = threading.Thread(target=self._watch, name="timers", daemon=True)

    def start(self) -> None:
        """Warms up while the models load, so as not to slow the first turn, and then watches the timers."""
        self._watching.start()

    def silence(self) -> None:
        """The user has noticed what rang."""
        if self._ringer:
            self._ringer.silence()

    def close(self) -> None:
        self._closed.set()
        if self._watching.is_alive():
            self._watching.join()

    def _watch(self) -> None:
        self.warm()
        while not self.world.store.path.exists():  # until then, there is nothing to load either
            if self._closed.wait(1):
                return
        from voicedesk.skills.schedule import Ringer

        self._ringer = Ringer(self.world, self._ring, self._notify)
        self._ringer.watch(self._closed)

    def _ring(self, text: str, is_first: bool) -> None:
        if is_first:
            self._notify(text)
        self._talk.announce(text, ring=True)

    def _start_afresh(self, said: str) -> None:
        self._talk.start_afresh()
        self._talk.announce(said)  # the turn that asked has just been ended, with its reply
