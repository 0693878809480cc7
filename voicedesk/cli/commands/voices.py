"""`voices`: list, preview, choose, add, correct and remove."""

from argparse import Namespace

from voicedesk.cli.commands import say
from voicedesk.cli.commands.new_voice import add_voice
from voicedesk.cli.console import read_text, show_json, show_table, warn
from voicedesk.cli.loading import given_choice, install_context, likely_voice_model, read_settings
from voicedesk.config.settings import SettingsStore
from voicedesk.install.profiles import chosen
from voicedesk.models.catalogue import ROLE_NAMES, Model
from voicedesk.models.store import ModelStore
from voicedesk.voices.names import (
    NamedVoice,
    best_model,
    built_in_voices,
    find_voice,
    options_for,
    preview_text,
)
from voicedesk.voices.saved import SavedVoice, SavedVoices, folded


def run(options: Namespace) -> int:
    actions = {
        "list": _list,
        "preview": _preview,
        "use": _use,
        "add": _add,
        "correct": _correct,
        "remove": _remove,
    }
    actions[options.action](options)
    return 0


def _list(options: Namespace) -> None:
    settings, store = read_settings(), ModelStore()
    saved = {voice.name: voice for voice in SavedVoices().all(warn)}
    voices = [*built_in_voices(), *map(find_voice, saved)]
    model = likely_voice_model(options, settings)
    usable = {folded(voice.name): voice for voice in voices if model in voice.models}
    in_use = usable.get(folded(settings.voice), usable[model.id])

    def is_installed(voice: NamedVoice) -> bool:
        return any(map(store.is_installed, voice.models))

    if options.json:
        show_json(
            [
                {"name": voice.name, "kind": voice.kind, "models": [each.id for each in voice.models]}
                | {"installed": is_installed(voice), "chosen": voice == in_use}
                | (_describe(saved[voice.name]) if voice.kind == "saved" else {})
                for voice in voices
            ]
        )
        return
    rows = [("", "VOICE", "KIND", "INSTALLED", "MODEL")]
    for voice in voices:
        models = voice.models[0].name if voice.kind == "model" else ", ".join(m.id for m in voice.models)
        rows.append(
            ("*" * (voice == in_use), voice.name, voice.kind, "yes" if is_installed(voice) else "no", models)
        )
    show_table(rows)


def _preview(options: Namespace) -> None:
    model = _model_for(find_voice(options.name), options)
    options.tts, options.voices, options.text = model.id, [options.name], preview_text(model, options.name)
    options.dry_run, options.script, options.language = False, False, ""
    say.run(options)


def _use(options: Namespace) -> None:
    from voicedesk.install.installer import Installer  # imports ONNX Runtime, which listing does without

    voice = find_voice(options.name)
    model = _model_for(voice, options)
    options.tts = model.id
    with install_context(options, settings := read_settings(), ["tts"]) as context:
        Installer(chosen(given_choice(options), settings), context).install(["tts"])
    name = "" if voice.kind == "model" else voice.name
    SettingsStore().update(voice=name, **dict.fromkeys(model.roles, model.id))
    roles = " and the ".join(ROLE_NAMES[role] for role in model.roles)
    warn(f"{model.name} is now the {roles}" + (f", speaking as “{name}”." if name else "."))


def _add(options: Namespace) -> None:
    voice = add_voice(options)
    warn(f"Saved “{voice.name}”, {voice.seconds} seconds, with the words: {voice.transcript}")
    warn("`voicedesk voices preview`, `use` and `correct` take its name.")
    if options.json:
        show_json(_describe(voice))


def _correct(options: Namespace) -> None:
    voice = SavedVoices().correct(options.name, read_text(options.transcript))
    warn(f"“{voice.name}” now has the words: {voice.transcript}")


def _remove(options: Namespace) -> None:
    SavedVoices().remove(options.name)
    warn(f"Removed “{options.name}” and its recording.")
    if folded((settings := SettingsStore()).current.voice) == folded(options.name):
        settings.update(voice="")
        warn("The default voice is used from now on.")


def _model_for(voice: NamedVoice, options: Namespace) -> Model:
    likely = likely_voice_model(options, read_settings())
    model = likely if options.tts or not voice.models else best_model(voice.models, likely)
    options_for(voice.name, model)  # refuses before any download
    return model


def _describe(voice: SavedVoice) -> dict[str, object]:
    return vars(voice) | {"consented_at": voice.consented_at.isoformat()}
