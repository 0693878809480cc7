import itertools
from dataclasses import dataclass

import pytest

from tests.support.checkpoints import CONTROL_TOKENS
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines.common.truncation import Truncated
from voicedesk.engines.decoder import load
from voicedesk.engines.decoder.chat import DecoderChat
from voicedesk.engines.decoder.prompt import Prompter
from voicedesk.engines.protocols import Message
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.sampling import Sampler

CONTEXT = 512
END_OF_TURN = CONTROL_TOKENS.index("<|im_end|>")
SYSTEM = Message("system", "Answer briefly.")
QUESTION = [SYSTEM, Message("user", "Why is the sky blue by day, and red in the evening?")]
UNRELATED = [Message("system", "Be rude."), Message("user", "Count the sheep in the field behind the barn.")]


@dataclass
class ScriptedSampler:
    """A sampler that returns these tokens, whatever the logits."""

    tokens: list[int]

    def choose(self, logits, seed, position):
        return self.tokens[position]


@pytest.fixture(scope="module")
def prompter(installed):
    return Prompter(installed("qwen3"))


@pytest.fixture
def decoder(installed, open_decoder):
    return open_decoder(installed("qwen3"), CONTEXT)


@pytest.fixture
def saying(decoder, prompter):
    """Makes a chat model whose every reply is this text, and then a stop token."""

    def model(text):
        start = prompter.encode([Message("user", "")]).index(END_OF_TURN)
        return DecoderChat(
            decoder, prompter, ScriptedSampler(prompter.encode([Message("user", text)])[start:])
        )

    return model


@pytest.fixture(
    params=[(32,), (8, 64), (8, 0, 64), (4, 64, 64)], ids=["float", "blocks", "rotated", "4 bits"]
)
def new_model(request, installed):
    options = {"context": CONTEXT, "sampling": {"temperature": 1.0}}
    return lambda: load(installed("qwen3", *request.param), options)


def answer(model, messages, seed=1):
    return "".join(model.reply(messages, seed=seed, cancel=CancelToken()))


def prefill(model, messages):
    for _ in model.prefill(messages, CancelToken()):
        pass


def turns(count):
    pairs = [(Message("user", f"Question {n}?"), Message("assistant", f"Answer {n}.")) for n in range(count)]
    return list(itertools.chain(*pairs))


def test_the_seed_decides_the_reply(new_model):
    assert answer(new_model(), QUESTION, 1) == answer(new_model(), QUESTION, 1)
    assert answer(new_model(), QUESTION, 1) != answer(new_model(), QUESTION, 2)


def test_prefilling_growing_and_misrecognised_partials_does_not_change_the_reply(new_model):
    model = new_model()
    for partial_text in ("", "Why", "Why is this guy", "Why is the sky blue by day,", QUESTION[-1].text):
        prefill(model, [SYSTEM, Message("user", partial_text)])
    assert answer(model, QUESTION) == answer(new_model(), QUESTION)


def test_earlier_work_does_not_change_the_reply(new_model):
    model = new_model()
    first = answer(model, QUESTION)
    assert answer(model, QUESTION) == first
    answer(model, UNRELATED)
    assert answer(model, QUESTION) == first


def test_interleaved_work_does_not_change_the_reply(new_model):
    model, pieces = new_model(), []
    for step, piece in enumerate(model.reply(QUESTION, seed=1, cancel=CancelToken())):
        pieces.append(piece)
        if step in (0, 8, 20):
            prefill(model, UNRELATED)
    assert "".join(pieces) == answer(new_model(), QUESTION)


def test_a_cancelled_reply_stops_and_can_be_asked_for_again(new_model):
    model, cancel = new_model(), CancelToken()
    pieces = model.reply(QUESTION, seed=1, cancel=cancel)
    next(filter(None, pieces))
    cancel.cancel()
    with pytest.raises(Cancelled):
        next(pieces)
    assert answer(model, QUESTION) == answer(new_model(), QUESTION)


def test_a_greedy_reply_is_the_likeliest_token_each_time(decoder, prompter):
    reply = answer(DecoderChat(decoder, prompter, Sampler(temperature=0)), QUESTION)
    tokens, detokenize, start = prompter.encode(QUESTION), prompter.detokenizer(), ""
    for _ in range(12):
        tokens.append(int(decoder.read(tokens, CancelToken()).argmax()))
        start += detokenize(tokens[-1])
    assert start
    assert reply.startswith(start)


def test_each_token_has_a_draw_of_its_own(installed):
    options = {"context": CONTEXT, "sampling": {"temperature": 1e6, "top_k": 2, "top_p": 1}}
    model = load(installed("qwen3"), options)
    # With one draw for all, every seed would give either the first choice throughout or the second.
    assert len({answer(model, QUESTION, seed) for seed in range(4)}) == 4


def test_prefill_caches_the_words_but_not_the_end_of_the_turn(saying, decoder, prompter):
    prefill(saying(""), QUESTION)
    tokens = prompter.encode(QUESTION)
    assert "".join(map(prompter.detokenizer(), tokens[: decoder.cached(tokens)])).endswith("in the evening?")


def test_a_long_prompt_is_prefilled_in_steps(saying, decoder, prompter):
    messages = [SYSTEM, Message("user", "1234567890" * 30)]
    tokens = prompter.encode(messages)
    cached = [decoder.cached(tokens) for _ in saying("Yes.").reply(messages, seed=0, cancel=CancelToken())]
    assert cached[-1] == len(tokens)
    assert max(after - before for before, after in itertools.pairwise([0, *cached])) <= 64


def test_a_right_draft_saves_runs_and_a_wrong_one_leaves_no_trace(saying, prompter):
    def pieces(text):
        return [piece for piece in saying(text).reply(QUESTION, seed=1, cancel=CancelToken()) if piece]

    echoing, other = "The sky blue by day.", "Light scatters."
    assert ("".join(pieces(echoing)), "".join(pieces(other))) == (echoing, other)
    assert len(pieces(echoing)) <= len(prompter.encode_text(echoing)) - 3
    assert len(pieces(other)) == len(prompter.encode_text(other))


def test_a_reply_ends_at_a_stop_token(saying):
    assert answer(saying("It is blue. Très bleu 🙂"), QUESTION) == "It is blue. Très bleu 🙂"


def test_a_reply_that_runs_long_ends_with_a_sentence(saying):
    sentence = "Dr. Low paid 3.50 each time."
    reply = answer(saying(" ".join([sentence] * 30)), QUESTION)
    assert reply == " ".join([sentence] * reply.count("time"))
    assert 2 < reply.count("time") < 30


@pytest.mark.parametrize(
    ("text", "is_cut"),
    [
        ("Yes.", False),
        ("7" * (CONTEXT // 4), False),
        ("7" * (CONTEXT // 4 + 1), True),
        ("7" * (CONTEXT // 5) + " done.", False),
        ("7" * (CONTEXT // 5) + " done. More", True),
    ],
    ids=["short", "at the limit", "past the limit", "long", "stopped at a sentence"],
)
def test_a_reply_is_marked_as_cut_only_if_the_model_had_more_to_say(saying, text, is_cut):
    pieces = list(saying(text).reply(QUESTION, seed=0, cancel=CancelToken()))
    assert isinstance(pieces[-1], Truncated) == is_cut == ("".join(pieces) != text)


def test_an_endless_reply_to_the_longest_prompt_fits_the_context(saying, prompter):
    room = CONTEXT * 3 // 4 - len(prompter.encode([Message("user", "")]))
    assert answer(saying("7" * CONTEXT), [Message("user", "1" * room)]) == "7" * (CONTEXT // 4)


@pytest.mark.parametrize("trimming", [True, False], ids=["trimmed between turns", "never trimmed"])
def test_fifty_turns_keep_the_system_prompt_the_newest_turns_and_room_to_reply(
    saying, decoder, prompter, trimming
):
    text = "0123456789" * 6
    model, messages = saying(text), [SYSTEM]
    for turn in range(50):
        messages.append(Message("user", f"Question {turn}?"))
        assert answer(model, messages) == text
        whole_turns = [prompter.encode([SYSTEM, *messages[start:]]) for start in range(1, len(messages), 2)]
        with_some_history = whole_turns[:-1] or whole_turns
        assert any(decoder.cached(tokens) == len(tokens) for tokens in with_some_history)
        messages.append(Message("assistant", text))
        if trimming:
            messages = model.trim(messages)


def longest_that_fits(messages, prompter):
    candidates = (prompter.encode([SYSTEM, *messages[start:]]) for start in range(1, len(messages), 2))
    return next(tokens for tokens in candidates if len(tokens) <= CONTEXT * 3 // 4)


def test_a_prompt_that_is_too_long_loses_no_more_turns_than_it_must(saying, decoder, prompter):
    messages = [SYSTEM, *turns(30), QUESTION[-1]]
    answer(saying("Yes."), messages)
    longest = longest_that_fits(messages, prompter)
    assert decoder.cached(longest) == len(longest)


def test_prefilling_a_prompt_that_is_too_long_caches_what_the_reply_will_use(saying, decoder, prompter):
    messages = [SYSTEM, *turns(30), QUESTION[-1]]
    prefill(saying("Yes."), messages)
    used = longest_that_fits(messages, prompter)
    assert decoder.cached(used) >= len(used) - 16


def test_trimming_drops_the_oldest_turns_many_at_a_time(saying):
    model, history, messages, dropped = saying(""), turns(50), [SYSTEM], []
    for end in range(2, len(history) + 1, 2):
        grown = messages + history[end - 2 : end]
        messages = model.trim(grown)
        assert messages == [SYSTEM, *history[end - len(messages) + 1 : end]]
        assert messages[1].role == "user"
        dropped.append((len(grown) - len(messages)) // 2)
    assert min(filter(None, dropped)) >= 4


def test_trimming_keeps_the_last_turn_however_long(saying):
    last = [Message("user", "1" * CONTEXT), Message("assistant", "Yes.")]
    assert saying("").trim([SYSTEM, *turns(3), *last]) == [SYSTEM, *last]


@pytest.mark.parametrize("role", ["system", "user"])
def test_an_overlong_message_is_refused_with_the_limit_and_a_remedy(saying, role):
    model = saying("Yes.")
    messages = [Message(each.role, "1" * 2000) if each.role == role else each for each in QUESTION]
    prefill(model, messages)
    with pytest.raises(VoicedeskError, match=r"2,0\d\d tokens.* 384\. Shorten"):
        answer(model, messages)
    assert answer(model, QUESTION) == "Yes."


@pytest.mark.parametrize("on_cpu", [True, False])
def test_trimming_leaves_a_cpu_less_to_prefill_than_a_gpu(installed, open_decoder, prompter, on_cpu):
    decoder = open_decoder(installed("qwen3"), 2048)
    decoder.is_on_cpu = on_cpu
    kept = DecoderChat(decoder, prompter, Sampler()).trim([SYSTEM, *turns(100)])
    tokens = len(prompter.encode(kept)) - len(prompter.encode([SYSTEM, Message("user", "")]))
    assert 150 < tokens <= 200 if on_cpu else 500 < tokens <= 600
