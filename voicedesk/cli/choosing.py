"""Getting the models that a command needs, with the user's consent and progress bars."""

import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import NoReturn, Self

from tqdm import tqdm

from voicedesk.cancel import CancelToken
from voicedesk.cli.console import warn
from voicedesk.config.settings import Settings, SettingsStore
from voicedesk.errors import VoicedeskError
from voicedesk.install.profiles import Choice, chosen, chosen_backends, preferences, usable_settings
from voicedesk.install.steps import bytes_to_download
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.progress import Progress, format_size
from voicedesk.models.store import ModelStore

_PHASES = {
    "download": "downloading",
    "verify": "verifying",
    "build": "converting",
    "check": "testing",
    "copy": "copying",
}
_LOG_INTERVAL_S = 10
_NO_CONSENT = "Nothing was downloaded. Add --yes to agree, or run `voicedesk models install MODEL`."
_NOT_INSTALLED = "It is not installed. Add --yes to download it."


def read_settings() -> Settings:
    settings, problems = usable_settings(SettingsStore())
    for problem in problems:
        warn(problem)
    return settings


def given_choice(options: Namespace) -> Choice:
    """Fails on an unknown name or an impossible pair, whether or not this command would use it."""
    choice = Choice(options.profile, options.asr, options.llm, options.tts)
    preferences(choice)
    return choice


def obtain(options: Namespace, settings: Settings, roles: Sequence[Role]) -> dict[Role, Model]:
    return supply(chosen(given_choice(options), settings), roles, options, settings)


def supply(
    choice: Choice, roles: Sequence[Role], options: Namespace, settings: Settings, *, timed: bool = False
) -> dict[Role, Model]:
    # Loads the runtime, which listing models and voices can do without.
    from voicedesk.install.installer import InstallCallbacks, Installer

    store = ModelStore()
    consent = _Consent(options, store, roles)
    with ProgressBars() as bars:

        def agrees(model: Model, foreseen: bool) -> bool:
            bars.close()
            if not foreseen and not consent.to_download([model]):
                raise VoicedeskError(consent.refusal([model]))
            return accepts_terms(model, options)

        callbacks = InstallCallbacks(agrees, bars.show, bars.tell)
        installer = Installer(
            choice, chosen_backends(options.backend, settings), store, callbacks, CancelToken()
        )
        installer.announce_plan(roles)
        if store.unreachable and installer.missing(roles):
            raise VoicedeskError(store.unreachable)
        missing = installer.missing(roles)
        if not consent.to_download(missing) and not installer.keep_to_installed(roles, _NOT_INSTALLED):
            raise VoicedeskError(consent.refusal(missing))
        return installer.provide(roles, timed=timed)


def announce(model: Model, store: ModelStore, purpose: str = "") -> None:
    if fault := store.fault(model):
        warn(fault)
    if model.imported:
        return
    size = bytes_to_download(model, store)
    amount = format_size(size) if size else "already downloaded"
    warn(f"{model.name} is needed{purpose}: {amount}, {model.licence}.")
    show_terms(model)


def show_terms(model: Model) -> None:
    for line in (*model.terms, f"Licence: {model.licence_url}", model.attribution):
        if line:
            warn(f"  {line}")


def accepts_terms(model: Model, options: Namespace) -> bool:
    """Restrictive terms need --yes, or an answer at a terminal. Raises if there can be neither."""
    if options.yes or not model.restrictive:
        return True
    if not _at_terminal():
        raise VoicedeskError(_terms_needed([model]))
    return _answer(f"Do you accept the terms of {model.name}? [y/N]") in ("y", "yes")


class _Consent:
    """Whether to download. --yes, --download and `models install` agree to that; a terminal is asked.

    A model that was installed once is downloaded again unasked only if it is named.
    """

    def __init__(self, options: Namespace, store: ModelStore, roles: Sequence[Role]) -> None:
        self._store, self._roles, self._yes = store, roles, options.yes
        self._ordered = options.command == "models" and options.action == "install"
        self._named = self._ordered and bool(options.ids)
        self._download = options.yes or options.download

    def to_download(self, models: Sequence[Model]) -> bool:
        for model in models:
            is_listener = model.role == "asr" and "asr" not in self._roles
            announce(model, self._store, " to check the voice" if is_listener else "")
        matters = any(model.restrictive or bytes_to_download(model, self._store) for model in models)
        is_again = any(map(self._store.fault, models))
        if self._unacceptable(models):  # not a decline, which a profile would remember and step past
            return False
        if self._download or self._named or (self._ordered and not is_again) or not matters:
            return True
        return _at_terminal() and _answer("Download now? [Y/n]") in ("", "y", "yes")

    def refusal(self, models: Sequence[Model]) -> str:
        """Why `to_download` said no, and what to do."""
        return _terms_needed(strict) if (strict := self._unacceptable(models)) else _NO_CONSENT

    def _unacceptable(self, models: Sequence[Model]) -> list[Model]:
        """Those with restrictive terms, if nobody can be asked."""
        return [] if self._yes or _at_terminal() else [model for model in models if model.restrictive]


def _terms_needed(models: Sequence[Model]) -> str:
    names = " and ".join(model.name for model in models)
    return f"The terms of {names} must be accepted first. Add --yes, or run this at a terminal to be asked."


def _at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _answer(question: str) -> str | None:
    """None at the end of the input, which is not the same as pressing Enter."""
    print(question, end=" ", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    return line.strip().lower() if line else None


class ProgressBars:
    """One bar for each phase of each model. A file or a pipe gets a plain line now and then instead."""

    def __init__(self) -> None:
        self._bar: tqdm[NoReturn] | None = None
        self._title, self._line_due_s = "", 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def show(self, progress: Progress) -> None:
        title = ": ".join(filter(None, [progress.model, _PHASES[progress.phase]]))
        if title != self._title:
            self.close()
            self._title, self._line_due_s = title, 0.0
        if sys.stderr.isatty():
            if self._bar is None:
                self._bar = _new_bar(title, progress)
            self._bar.update(progress.done - self._bar.n)
        elif (now_s := time.monotonic()) >= self._line_due_s:
            warn(", ".join([title, *_amounts(progress)]) if self._line_due_s else title)
            self._line_due_s = now_s + _LOG_INTERVAL_S

    def tell(self, text: str) -> None:
        self.close()
        warn(text)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar, self._title = None, ""


def _amounts(progress: Progress) -> Iterator[str]:
    if progress.counts_bytes:
        yield f"{format_size(progress.done)} of {format_size(progress.total)}"
        if progress.per_s:
            yield f"{format_size(int(progress.per_s))}/s"
    elif progress.is_known:
        yield f"{progress.done / progress.total:.0%}"
    if progress.left_s:
        yield f"{tqdm.format_interval(progress.left_s)} left"


def _new_bar(title: str, progress: Progress) -> "tqdm[NoReturn]":
    layout = None if progress.counts_bytes else "{l_bar}{bar}| [{elapsed}<{remaining}]"
    return tqdm(
        desc=title,
        total=progress.total,
        initial=progress.done,
        unit="B",
        unit_scale=True,
        bar_format=layout if progress.total else "{desc}",
    )
