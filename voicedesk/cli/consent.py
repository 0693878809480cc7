"""Asking for consent at a terminal."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from voicedesk.cli.progress_bars import ProgressBars
from voicedesk.install.consent import Consent
from voicedesk.install.steps import bytes_to_download
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.progress import format_size
from voicedesk.models.store import ModelStore


class TerminalConsent(Consent):
    """--download, --yes and `models install` agree to downloads, and --yes to terms. A terminal is asked."""

    download_advice = "Add --download to fetch it."
    terms_advice = "Add --yes, or run this at a terminal to be asked."

    def __init__(self, options: Namespace, bars: ProgressBars, roles: Sequence[Role]) -> None:
        self._is_install = options.command == "models" and options.action == "install"
        is_named = self._is_install and bool(options.ids)
        super().__init__(download=options.yes or options.download or is_named, terms=options.yes)
        self._bars, self._roles = bars, roles
        self._announced: set[Model] = set()

    @property
    def adds_helpers(self) -> bool:
        return self.download or self._is_install

    @property
    def can_ask(self) -> bool:
        return bool(sys.stdin and sys.stdin.isatty())

    def announce(self, models: Sequence[Model], store: ModelStore) -> None:
        for model in models:
            if fault := store.fault(model):
                self._bars.warn(fault)
            if not model.imported:
                purpose = " to check the voice" if model.role == "asr" and "asr" not in self._roles else ""
                size = bytes_to_download(model, store)
                amount = format_size(size) if size else "already downloaded"
                self._show_terms(model, f"{model.name} is needed{purpose}: {amount}, {model.licence}.")

    def agrees_to_download(self, models: Sequence[Model], store: ModelStore) -> bool:
        # `models install` without names agrees to what is missing, but not to fetching a damaged one again.
        if self.download or (self._is_install and not any(map(store.fault, models))):
            return True
        return self.can_ask and self._ask("Download now? [Y/n]") in ("", "y", "yes")

    def accepts_terms(self, model: Model) -> bool:
        if model.restrictive and model not in self._announced:
            self._show_terms(model, f"{model.name} has restrictive terms: {model.licence}.")
        return super().accepts_terms(model)

    def ask_terms(self, model: Model) -> bool:
        return self._ask(f"Do you accept the terms of {model.name}? [y/N]") in ("y", "yes")

    def download_refusal(self, models: Sequence[Model], store: ModelStore) -> str:
        return "Nothing was downloaded. Add --download or --yes, or run `voicedesk models install MODEL`."

    def _show_terms(self, model: Model, heading: str) -> None:
        self._announced.add(model)
        self._bars.warn(heading)
        for line in filter(None, (*model.terms, f"Licence: {model.licence_url}", model.attribution)):
            self._bars.warn(f"  {line}")

    def _ask(self, question: str) -> str | None:
        """Returns the answer in lower case, or None at the end of the input, which is not Enter."""
        self._bars.close()
        print(question, end=" ", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        return line.strip().lower() if line else None
