import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.config.addresses import AddressError, is_address, parse_address
from voicedesk.config.api_keys import key_problem
from voicedesk.models.catalogue import MODELS


@pytest.mark.parametrize(
    ("text", "url", "model"),
    [
        ("http://localhost:11434", "http://localhost:11434/v1", ""),
        (" HTTP://LocalHost:1234/v1/#Qwen/Qwen3:4B \n", "http://localhost:1234/v1", "Qwen/Qwen3:4B"),
        ("https://example.com:443/openai/v1/chat/completions#m", "https://example.com/openai/v1", "m"),
        ("http://[::1]:8080#model=a%26b", "http://[::1]:8080/v1", "a&b"),
    ],
)
def test_addresses_are_read_as_people_paste_them(text, url, model):
    assert is_address(text)
    assert (parse_address(text).url, parse_address(text).model) == (url, model)


def test_a_voice_and_a_time_limit_follow_the_model():
    address = parse_address("http://localhost#kokoro&voice=af_heart&timeout=90")
    assert (address.model, address.voice, address.timeout_s) == ("kokoro", "af_heart", 90)


@pytest.mark.parametrize(
    "text",
    [
        "localhost:11434#hunter2",
        "file:///hunter2",
        "http://me:hunter2@localhost",
        "http://localhost/v1?key=hunter2",
        "http://localhost:hunter2",
        "http://local host/hunter2",
        "http://localhost#key=hunter2",
        "http://localhost#timeout=0",
        "http://localhost#timeout=nan",
        "http://",
    ],
)
def test_a_faulty_address_is_refused_without_being_repeated(text):
    assert is_address(text)
    with pytest.raises(AddressError) as refusal:
        parse_address(text)
    assert "hunter2" not in str(refusal.value)


def test_no_model_id_looks_like_an_address():
    assert not any(map(is_address, MODELS))


@given(st.text(st.sampled_from("a1:/.#&=@?[]% é\n"), max_size=14))
def test_whatever_is_accepted_leads_to_the_host_that_is_shown(rest):
    try:
        address = parse_address(f"http://{rest}")
    except AddressError:
        return
    again = parse_address(address.url)
    assert (again.host, again.port) == (address.host, address.port)


@pytest.mark.parametrize(
    ("host", "here", "nearby"),
    [
        ("localhost", True, True),
        ("[::1]", True, True),
        ("192.168.1.9", False, True),
        ("desktop.local", False, True),
        ("localhost.example.com", False, False),
        ("134744072", False, False),
    ],
)
def test_a_key_goes_unencrypted_only_to_a_private_network(host, here, nearby):
    address = parse_address(f"http://{host}")
    assert (address.is_this_machine, address.is_private_network) == (here, nearby)
    assert bool(key_problem("key", address)) is not nearby
    assert not key_problem("key", parse_address(f"https://{host}"))
