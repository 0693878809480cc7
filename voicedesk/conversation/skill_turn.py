"""A typed turn with no models: a skill answers it in writing, or it goes back to the user."""

from voicedesk.conversation.events import Confirmed, Heard, Replied, TurnEnded
from voicedesk.conversation.intents import SkillResult, Skills
from voicedesk.conversation.memory import Exchange
from voicedesk.conversation.turn import TurnContext
from voicedesk.errors import explain


def answer_by_skill(number: int, request: str, skills: Skills, context: TurnContext) -> bool:
    """Carries out a request and emits its turn's events. Returns False if it needs the chat model."""
    memory, emit = context.memory, context.emit
    if not (intent := skills.match(request, memory.texts, memory.unspoken)):
        return False
    result: SkillResult | None = None
    try:
        result = intent.run()
        reply = result.text
    except Exception as error:
        reply = explain(error)
    if result and result.is_prompt:
        return False
    emit(Heard(number, request, final=True))
    emit(Replied(number, reply))
    if result and result.changed:
        emit(Confirmed(number, result.can_undo))
    emit(TurnEnded(number, request, reply, interrupted=False, skill=intent.skill))
    if reply:
        memory.add(Exchange(request, reply, is_talk=False), None)
    return True
