import socket
import subprocess

from tests.support.server import START_TIMEOUT_S, STREAMLIT_RUN, free_port


def test_a_busy_port_is_named_with_the_way_out(cli):
    with socket.create_server(("127.0.0.1", 0)) as held:
        port = held.getsockname()[1]
        ran = cli("serve", "--port", port)
    assert ran.code == 2
    assert f"Port {port} on 127.0.0.1 is in use" in ran.err
    assert "--port" in ran.err


def test_a_port_out_of_range_is_refused(cli):
    ran = cli("--port", 70_000)
    assert ran.code == 2
    assert "--port" in ran.err


def test_an_empty_host_is_refused_and_not_taken_for_every_address(cli):
    ran = cli("serve", "--host", "")
    assert ran.code == 2
    assert "--host is empty" in ran.err


def test_a_file_that_is_no_store_is_refused_and_left_as_it_was(cli, tmp_path):
    notes = tmp_path / "beltwatch.db"
    notes.write_text("Not a database. " * 100)
    ran = cli("serve", "--port", free_port())
    assert ran.code == 2
    assert "beltwatch.db" in ran.err
    assert notes.read_text() == "Not a database. " * 100


def test_streamlit_run_refuses_a_bad_setting_in_one_message(monkeypatch):
    monkeypatch.setenv("BELTWATCH_MEMORY", "photographic")
    ran = subprocess.run([*STREAMLIT_RUN, str(free_port())], capture_output=True, text=True, timeout=START_TIMEOUT_S)
    assert ran.returncode == 2
    assert "no memory strategy 'photographic'" in ran.stderr
    assert "Traceback" not in ran.stderr
