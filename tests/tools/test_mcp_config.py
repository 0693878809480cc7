import json

import pytest

from voicedesk.tools.mcp_config import MAX_FILE_BYTES, create_mcp_config, mcp_config_path, read_mcp_config

GOOD = {"command": "npx", "args": ["-y", "café"], "type": "stdio"}


def read(data):
    create_mcp_config().write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    return read_mcp_config()


def test_no_file_and_a_new_file_list_nothing():
    assert read_mcp_config() == ([], [])
    assert json.loads(create_mcp_config().read_text())["version"] == 1
    assert read_mcp_config() == read(b"") == ([], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("table", ["mcpServers", "servers"])
def test_other_programs_lists_are_read_as_editors_save_them(encoding, table):
    text = json.dumps({table: {"a": GOOD, "b": GOOD | {"disabled": True}}}, ensure_ascii=False, indent=1)
    (server,), problems = read(text.replace("\n", "\r\n").encode(encoding))
    assert (server.name, server.args, problems) == ("a", ["-y", "café"], [])


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({}, 'either a "command" or a "url"'),
        ("npx", 'either a "command" or a "url"'),
        (GOOD | {"args": "-y"}, '"args" must be a list of texts'),
        (GOOD | {"env": {"PORT": 1}}, '"env" must be an object of texts'),
        (GOOD | {"always_ask": True}, '"alwaysAsk"'),
        ({"url": "localhost:3000"}, "starts with http://"),
        ({"url": "http://example.com/mcp", "headers": {"Authorization": "x"}}, "unencrypted"),
    ],
)
def test_a_faulty_entry_is_named_and_the_others_are_kept(entry, expected):
    (server,), (problem,) = read({"mcpServers": {"bad": entry, "good": GOOD}})
    assert server.name == "good"
    assert problem.startswith("mcp.json: 'bad' is left out.")
    assert expected in problem


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b'{\n"mcpServers": {},\n}', "is not valid JSON"),
        (b'{"mcpServers": {"a": {}, "a": {}}}', "'a' twice"),
        (b'{"a": {"command": "x"}}', '"mcpServers"'),
        (b'{"version": 2}', "Update voicedesk"),
        (b"[" * 100_000, '"mcpServers"'),
        (b" " * (MAX_FILE_BYTES + 1), "Shorten"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_gets_one_line_and_is_left_as_it_is(data, expected):
    servers, (problem,) = read(data)
    assert not servers
    assert expected in problem
    assert mcp_config_path().read_bytes() == data
