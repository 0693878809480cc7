"""`models`: list, install, verify, remove, import and move them, and keep the hub's token."""

import getpass
import sys
from argparse import Namespace
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.cli.choosing import (
    ProgressBars,
    accepts_terms,
    announce,
    given_choice,
    read_settings,
    show_terms,
    supply,
)
from voicedesk.cli.commands.model_list import describe, show_in_full, show_summary
from voicedesk.cli.console import read_text, show_json, warn
from voicedesk.errors import VoicedeskError
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.remeasuring import due_unasked, remeasure
from voicedesk.hardware.results import WHILE_BUSY
from voicedesk.install.copying import move
from voicedesk.install.hub_token import forget_token, save_token
from voicedesk.install.overview import overview
from voicedesk.install.profiles import Choice, chosen, chosen_backends, preferences, with_model
from voicedesk.install.steps import install
from voicedesk.models.catalogue import MODELS, ROLES, Model, find_model, list_imported
from voicedesk.models.progress import format_size
from voicedesk.models.store import ModelStore


def run(options: Namespace) -> int:
    if options.action == "token":
        return _keep_token(options)
    command = _Command(options)
    if options.action == "move":
        return command.move()
    if command.store.unreachable:
        warn(command.store.unreachable)
    actions = {
        "list": command.list_them,
        "install": command.install,
        "verify": command.verify,
        "remove": command.remove,
        "import": command.import_folder,
    }
    models = actions[options.action]()
    if options.json:
        show_json([describe(each) for each in overview(command.store, command.backends, models)])
    return 1 if command.found_damage else 0


class _Command:
    """Each action returns the models that it dealt with."""

    def __init__(self, options: Namespace) -> None:
        self._options, self._settings, self.store = options, read_settings(), ModelStore()
        self.backends = chosen_backends(options.backend, self._settings)
        list_imported(self.store.root)
        self._named = [find_model(id) for id in getattr(options, "ids", ())]
        self.found_damage = False

    def list_them(self) -> list[Model]:
        if self._named:
            from voicedesk.hardware.devices import Hardware  # loads the runtime, which the table does without

            Hardware(self.store, warn, CancelToken()).study(self.backends, with_speed=True)
        models = self._named or list(MODELS.values())
        self._remeasure(models)
        if not self._options.json:
            (show_in_full if self._named else show_summary)(overview(self.store, self.backends, models))
        return models

    def install(self) -> list[Model]:
        for model in self._named:
            self._verify(model)
            self._install(model)
        if not self._named:
            self._remeasure(models := self._install_profile())
        return self._named or models

    def verify(self) -> list[Model]:
        if absent := [model.name for model in self._named if not self.store.holds(model)]:
            raise VoicedeskError(f"{absent[0]} is not installed. See `voicedesk models list`.")
        models = self._named or list(filter(self.store.holds, MODELS.values()))
        for model in models:
            if fault := self._verify(model):
                self.found_damage = True
                warn(f"{fault} `voicedesk models install {model.id}` installs it again.")
            else:
                warn(f"{model.name} is sound.")
        if not models:
            warn(f"No model is installed in {self.store.root}.")
        return models

    def remove(self) -> list[Model]:
        for model in self._named:
            size = self.store.size_on_disk(model)
            self.store.remove(model)
            warn(
                f"Removed {model.name}, {format_size(size)}." if size else f"{model.name} was not installed."
            )
        return self._named

    def import_folder(self) -> list[Model]:
        from voicedesk.install.importing import imported_from

        folder, name = Path(self._options.folder), self._options.name

        def accepts(model: Model) -> bool:
            bars.tell(f"{model.name} has restrictive terms: {model.licence}.")
            show_terms(model)
            return accepts_terms(model, self._options)

        with (
            ProgressBars() as bars,
            imported_from(folder, name, self.store, accepts, bars.show, CancelToken()) as models,
        ):
            bars.close()
            for model in models:
                self._install(model)
                if model.imported:
                    warn(f"Use it with --{model.role} {model.id}, or choose it on the Models page.")
        return models

    def move(self) -> int:
        with ProgressBars() as bars:
            left = move(self.store, Path(self._options.folder), bars.show, CancelToken())
        warn(f"The models are now in {self.store.root}.")
        for path in left:
            warn(f"{path} is no longer needed, but could not be deleted. Close voicedesk, and delete it.")
        if self._options.json:
            show_json({"folder": str(self.store.root)})
        return 0

    def _remeasure(self, models: list[Model]) -> None:
        with ProgressBars() as bars:
            for model in due_unasked(models, self.store):
                bars.tell(f"{model.name} was timed {WHILE_BUSY}, so it is measured again.")
                remeasure(model, self.store, Measurements(self.store), bars.show, CancelToken())

    def _verify(self, model: Model) -> str:
        with ProgressBars() as bars:
            return self.store.verify(model, bars.show, CancelToken())

    def _install(self, model: Model) -> None:
        if model.role in ROLES:  # it is checked where it would run, which depends on the profile's others
            choice = with_model(chosen(Choice(self._options.profile), self._settings), model)
            supply(choice, [model.role], self._options, self._settings, timed=True)
        elif not self.store.is_installed(model):
            announce(model, self.store)
            with ProgressBars() as bars:
                install(model, self.store, bars.show, bars.tell, CancelToken())
        warn(f"{model.name} is installed.")

    def _install_profile(self) -> list[Model]:
        options = self._options
        choice = chosen(given_choice(options), self._settings)
        roles = [role for role in ROLES if getattr(options, role) and not options.profile] or ROLES
        # `./run` comes this way at every start, so what was declined or refused waits to be named.
        for model in (each for role in roles for each in preferences(choice)[role][:-1]):
            if reason := self.store.passed_over(model):
                warn(f"{model.name} was passed over. {reason}")
        return list(dict.fromkeys(supply(choice, roles, options, self._settings).values()))


def _keep_token(options: Namespace) -> int:
    """It is never an argument, which other users and the shell's history would see."""
    if options.forget:
        warn("The token is deleted." if forget_token() else "No token was saved.")
    else:
        save_token(getpass.getpass("Hugging Face token: ") if sys.stdin.isatty() else read_text("-"))
        warn("The token is saved in the system's keyring.")
    return 0
