"""`models`: list, install, verify, remove, import and move them, and keep the hub's token."""

import getpass
import sys
from argparse import Namespace
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.cli.commands.model_list import describe, show_in_full, show_summary
from voicedesk.cli.console import read_text, show_json, warn
from voicedesk.cli.loading import given_choice, install_context, read_settings
from voicedesk.cli.progress_bars import ProgressBars
from voicedesk.errors import UsageError, VoicedeskError
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.remeasuring import due_for_remeasuring, remeasure
from voicedesk.hardware.results import WHILE_BUSY
from voicedesk.install.copying import move
from voicedesk.install.hub_token import forget_token, save_token
from voicedesk.install.overview import overview
from voicedesk.install.profiles import Choice, chosen, chosen_backends, shortlists
from voicedesk.models.catalogue import MODELS, ROLES, FormName, Model, find_model, list_imported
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
        "list": command.list_models,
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
    """The command's actions. Each returns the models that it dealt with.

    They import the installer late, since it brings ONNX Runtime, which listing does without.
    """

    def __init__(self, options: Namespace) -> None:
        self._options, self._settings, self.store = options, read_settings(), ModelStore()
        self.backends = chosen_backends(options.backend, self._settings)
        list_imported(self.store.root)
        self._named = [find_model(id) for id in getattr(options, "ids", ())]
        self.found_damage = False

    @property
    def _choice(self) -> Choice:
        """The profile beside whose other models a named one is checked."""
        return chosen(Choice(self._options.profile), self._settings)

    def list_models(self) -> list[Model]:
        if self._named:
            from voicedesk.hardware.devices import Hardware  # loads the runtime, which the table does without

            Hardware(self.store, warn, CancelToken()).probe(self.backends, with_speed=True)
        models = self._named or list(MODELS.values())
        self._remeasure(models)
        if not self._options.json:
            (show_in_full if self._named else show_summary)(overview(self.store, self.backends, models))
        return models

    def install(self) -> list[Model]:
        if form := self._options.form:
            self._require_form(form)
        for model in self._named:
            self._verify(model)
            self._install(model, form)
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
        from voicedesk.install.installer import import_models

        models = []
        with install_context(self._options, self._settings, ROLES) as context:
            for model in import_models(Path(self._options.folder), self._options.name, self._choice, context):
                models.append(model)
                context.on_notice(f"{model.name} is installed.")
                if model.imported:
                    warn(f"Use it with --{model.role} {model.id}, or choose it in Settings, under Models.")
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

    def _require_form(self, form: FormName) -> None:
        """Raises unless every named model can be installed in that form."""
        able = ", ".join(model.id for model in MODELS.values() if model.other_form)
        if not self._named or any(model.in_form(form).form != form for model in self._named):
            raise UsageError(f"--form is for the models that have two. Name one of {able}.")
        for model in filter(self.store.is_installed, self._named):
            if (held := self.store.possible_forms(model)[0].form) != form:
                raise VoicedeskError(
                    f"{model.name} is installed in its {held} form. To change that, which takes its download "
                    f"again, first run `voicedesk models remove {model.id}`."
                )

    def _remeasure(self, models: list[Model]) -> None:
        with ProgressBars() as bars:
            for model in due_for_remeasuring(models, self.store):
                bars.warn(f"{model.name} was timed {WHILE_BUSY}, so it is measured again.")
                remeasure(model, self.store, Measurements(self.store), bars.show, CancelToken())

    def _verify(self, model: Model) -> str:
        with ProgressBars() as bars:
            return self.store.verify(model, bars.show, CancelToken())

    def _install(self, model: Model, form: FormName | None) -> None:
        from voicedesk.install.installer import install_model

        with install_context(self._options, self._settings, [model.role]) as context:
            install_model(model, self._choice, context, form)
        warn(f"{model.name} is installed.")

    def _install_profile(self) -> list[Model]:
        from voicedesk.install.installer import Installer

        options = self._options
        choice = chosen(given_choice(options), self._settings)
        roles = [role for role in ROLES if getattr(options, role) and not options.profile] or ROLES
        # `./run` comes this way at every start, so what was declined or refused waits to be named.
        for model in (each for role in roles for each in shortlists(choice, self.store)[role][:-1]):
            if reason := self.store.passed_over(model):
                warn(f"{model.name} was passed over. {reason}")
        with install_context(options, self._settings, roles) as context:
            return list(dict.fromkeys(Installer(choice, context).install(roles).values()))


def _keep_token(options: Namespace) -> int:
    """Saves or deletes the hub's token. It is never an argument, which others could see."""
    if options.forget:
        warn("The token is deleted." if forget_token() else "No token was saved.")
    else:
        save_token(getpass.getpass("Hugging Face token: ") if sys.stdin.isatty() else read_text("-"))
        warn("The token is saved in the system's keyring.")
    return 0
