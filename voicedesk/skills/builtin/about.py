"""Questions about voicedesk itself, answered from its settings and from the models in use."""

import re

from voicedesk.config.addresses import parse_address
from voicedesk.models.catalogue import ROLE_NAMES, Model
from voicedesk.skills.skill import Skill, action
from voicedesk.skills.understanding.words import plain
from voicedesk.skills.wording import counted, listed, sentence

_ASKS_WHO = re.compile(
    r"\b(?:who|what) (?:are|made|built|created|makes|programmed|trained|owns) you\b"
    r"|\byour (?:name|maker|creator)\b"
)
_SENT = {"asr": "your speech", "llm": "your questions", "tts": "my replies"}


class About(Skill):
    name = "conversation"
    is_about_text = True

    @action(
        (
            "(do|does) (you|this|voicedesk) (send|upload|share|sell|store|save|keep|record) "
            "(my|our|any|this) (data|voice|conversation[s]|information|recordings) "
            "[anywhere|to anyone|online|to the cloud]"
        ),
        "where (does|do|is|are) (my|our) (data|voice|conversations|history) (go|stored|kept|saved)",
        "are you [always] (listening|recording) [to me|me|all the time]",
        "is (this|our conversation|my data) private",
    )
    def tell_privacy(self) -> str:
        settings, models = self.world.settings(), self.world.models()
        sent = [f"{_SENT[role]} to {host}" for role, model in models.items() if (host := _elsewhere(model))]
        sent += ["the name of a place to the weather service when you ask for a forecast"] * settings.weather
        servers = self.world.tool_servers()
        sent += [f"what a tool needs to the MCP server {name}" for name in servers]
        leaves = (
            f"As you set up, I send {listed(sent)}. Nothing else leaves"
            if sent
            else "Nothing that you say leaves"
        )
        kept = (
            f"for {counted(settings.history_days, 'day')}"
            if settings.history_days
            else "until you delete them"
        )
        history = (
            f"Conversations are kept here as text, {kept}."
            if settings.keep_history
            else "Conversations are not saved."
        )
        listening = (
            "Hands-free is on, so I listen all the time, but keep only requests."
            if settings.hands_free
            else "Speech is recognised only when you press the talk key or the dictation key."
        )
        return f"{leaves} this computer. {history} {listening}"

    @action(
        "(what|which) [language|chat|ai] model[s] (are you [running|using] [on]|do you (use|run)|is this)",
        "are you (chatgpt|chat gpt|gpt|claude|gemini|llama|siri|alexa)",
    )
    def tell_models(self) -> str:
        models = self.world.models()
        roles = sorted(models, key=lambda role: role != "llm")
        named = [f"my {ROLE_NAMES[role]} is {_name_and_host(models[role])}" for role in roles]
        return sentence(listed(named)) if named else "No models are loaded yet."

    @action(
        "(change|switch) (your|the) (voice|accent)", "(what|which) voice (are you using|is this|do you use)"
    )
    def tell_voice(self) -> str:
        model, voice = self.world.models().get("tts"), self.world.settings().voice
        name = f"“{voice}”" if voice else model.name if model else "the default"
        return (
            f"My voice is {name}. I can't change it myself. You can hear and choose others on the Voices "
            "page."
        )

    def recall(self, question: str) -> str:
        if not _ASKS_WHO.search(plain(question[:300])):
            return ""
        model = self.world.models().get("llm")
        runs = f" that runs the model {model.name}" if model else ""
        return f"(You are voicedesk, an open-source voice assistant{runs}.)"


def _name_and_host(model: Model) -> str:
    return f"{model.name}, at {host}" if (host := _elsewhere(model)) else model.name


def _elsewhere(model: Model) -> str:
    """Returns the host of a model that runs on another machine, or ""."""
    address = parse_address(model.id) if model.is_remote else None
    return address.server if address and not address.is_this_machine else ""
