"""The tool registry, against a real MCP server in a process of its own."""

import json
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest

from tests.support.devices import wait_until
from tests.support.engines import PATIENCE_S, Events
from tests.support.keyrings import use_keyring
from voicedesk.cancel import CancelToken
from voicedesk.conversation.tool_use.actions import Risk
from voicedesk.errors import VoicedeskError
from voicedesk.tools import mcp_connection
from voicedesk.tools.mcp_config import create_mcp_config
from voicedesk.tools.registry import ToolRegistry

NOTEBOOK = str(Path(__file__).parents[1] / "support" / "notebook.py")


@pytest.fixture
def notebook(tmp_path):
    return {"command": sys.executable, "args": [NOTEBOOK, str(tmp_path / "page")]}


@pytest.fixture
def connect(monkeypatch):
    use_keyring(monkeypatch)

    def connect(**servers):
        create_mcp_config().write_text(json.dumps({"mcpServers": servers}))
        registry = cleanup.enter_context(closing(ToolRegistry(list, (events := Events()).append)))
        registry.connect()
        registry.wait_until_connected()
        return (
            registry,
            {each.tool.name: each for server in registry.servers for each in server.actions},
            events,
        )

    with ExitStack() as cleanup:
        yield connect


def run(action, **arguments):
    return action.run(arguments, CancelToken())


def test_a_servers_tools_from_start_to_end(connect, notebook, tmp_path, monkeypatch):
    monkeypatch.setenv("VOICEDESK_LLM_KEY", "not-for-tools")
    registry, actions, events = connect(book=notebook | {"env": {"COLOUR": "red"}})
    assert {name: action.risk for name, action in actions.items()} == {
        "book_read_page": Risk.NONE,
        "book_write_page": Risk.CHANGES_OUTSIDE,
        "book_look_up": Risk.IF_MISLED,
        "book_misbehave": Risk.NONE,
    }
    with pytest.raises(VoicedeskError, match=r"The tool read page from book failed: .*the page is blank"):
        run(actions["book_read_page"])
    text = f"café; $(touch {tmp_path}/ran) `id`"
    run(actions["book_write_page"], text=text)
    assert run(actions["book_read_page"]) == text
    assert not (tmp_path / "ran").exists()
    assert [run(actions["book_look_up"], name=name) for name in ("COLOUR", "VOICEDESK_LLM_KEY")] == [
        "red",
        "unset",
    ]

    # A server that hangs or dies is reported, and the next call works.
    with monkeypatch.context() as patch:
        patch.setattr(mcp_connection, "CALL_TIMEOUT_S", 0.2)
        with pytest.raises(VoicedeskError, match=r"did not answer within 0\.2 seconds, so I cannot tell"):
            run(actions["book_misbehave"], how="hang")
    with pytest.raises(VoicedeskError, match="broke off, so I cannot tell"):
        run(actions["book_misbehave"], how="die")

    pid = int(run(actions["book_look_up"], name="pid"))
    registry.close()
    assert not psutil.pid_exists(pid)
    assert not events.errors


@pytest.mark.skipif(sys.platform == "win32", reason="its menu gives programs the user's whole PATH")
def test_a_program_that_only_the_users_shell_knows_is_found(connect, notebook, tmp_path, monkeypatch):
    (tmp_path / ".profile").write_text(f'printf Welcome; export PATH="$PATH:{tmp_path}"')
    (tmp_path / "my-node").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"')
    (tmp_path / "my-npx").write_text('#!/bin/sh\nexec my-node "$@"')
    for name in ("my-node", "my-npx"):
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SHELL", "/bin/sh")
    _, actions, events = connect(book=notebook | {"command": "my-npx"}, absent={"command": "my-uvx"})
    assert "book_read_page" in actions
    [error] = events.errors
    assert "my-uvx: No such file or directory. Install it" in error


def test_servers_that_do_not_start_are_named(connect, tmp_path):
    _, actions, events = connect(
        absent={"command": str(tmp_path / "absent")},
        mute={"command": sys.executable, "args": ["-c", "print(1)"]},
    )
    absent, mute = sorted(events.errors)
    assert absent.startswith(f"The MCP server absent did not start. {tmp_path / 'absent'}: ")
    assert mute.startswith("The MCP server mute did not start. It ended")
    assert not actions


def test_closing_ends_every_process_of_a_silent_server_without_a_grace_period(tmp_path, monkeypatch):
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 3_600)
    stubborn = (
        "import os, pathlib, signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); "
        "pathlib.Path(f'{os.getpid()}.pid').touch(); time.sleep(600)"
    )
    wrapper = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {stubborn!r}])"
    server = {"command": sys.executable, "args": ["-c", wrapper], "cwd": str(tmp_path)}
    create_mcp_config().write_text(json.dumps({"mcpServers": {"silent": server}}))
    with closing(ToolRegistry(list, Events().append)) as registry:
        registry.connect()
        wait_until(lambda: any(tmp_path.glob("*.pid")), PATIENCE_S)
        grandchild = psutil.Process(int(next(tmp_path.glob("*.pid")).stem))
    with suppress(psutil.NoSuchProcess):
        assert grandchild.status() == psutil.STATUS_ZOMBIE


def test_a_server_over_http_with_chosen_tools_that_all_ask(connect, notebook, tmp_path):
    (tmp_path / "page").write_text("Over HTTP.")
    with subprocess.Popen([sys.executable, *notebook["args"], "http"], stdout=subprocess.PIPE) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"
            registry, actions, _ = connect(web={"url": url, "tools": ["read_page"], "alwaysAsk": True})
            (action,) = actions.values()
            assert (action.risk, run(action)) == (Risk.CHANGES_OUTSIDE, "Over HTTP.")
            psutil.Process(server.pid).suspend()  # closing does not wait for its answer
            registry.close()
        finally:
            server.kill()
