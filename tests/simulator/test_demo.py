import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from urllib.request import urlopen

import numpy as np
import pytest

from simulator.broker import free_port
from simulator.waters import RecordedWater
from tests.rig.programs import PONDCAST, pondcast

WITHOUT_TRAINING_LIBRARIES = """
import sys
sys.modules.update(dict.fromkeys(["tensorflow", "keras", "sklearn", "scipy", "onnx", "matplotlib"]))
from gateway.cli import main
main()
"""


@pytest.fixture
def log(tmp_path):
    """Two days of a pond that runs out of oxygen each night, logged hourly with no other probe."""
    rows = (
        f"2026-05-{1 + h // 24:02} {h % 24:02}:00,[red]a/b,{6 + 5 * np.sin((h - 11) / 3.82):.2f}" for h in range(58)
    )
    path = tmp_path / "log.csv"
    path.write_text("time,pond,do\n" + "\n".join(rows))
    return path


def test_the_demo_tells_of_a_warning_then_an_aerator_then_oxygen_held(tmp_path):
    command = [sys.executable, "-c", WITHOUT_TRAINING_LIBRARIES, "demo", "--exit", "--seconds", "0"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    cloudy_day = result.stdout[result.stdout.index("A cloudy day") :]
    assert re.search(r"FORECAST  north.*AERATOR ON  north.*OXYGEN HELD  north.*Summary", cloudy_day, re.DOTALL)
    ponds = re.findall(r"^ (?:north|south|east) +([\d.]+) +([\d.]+) +([\d.]+)", cloudy_day, re.MULTILINE)
    assert len(ponds) == 3
    assert all(float(unaerated) < float(limit) < float(lowest) for limit, lowest, unaerated in ponds)
    assert ", 0 calls" in cloudy_day, result.stdout
    assert not list(tmp_path.iterdir())


def test_a_replay_leaves_its_page_up_until_ctrl_c_and_no_file_after_it(log, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with ExitStack() as stack:
        command = [*PONDCAST, "demo", "--replay", log, "--hours", "14", "--seconds", "0"]
        demo = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        stack.callback(demo.terminate)
        story = ""
        while "Ctrl-C" not in story:
            story += (line := demo.stdout.readline())
            assert line, story + demo.stderr.read()
        page = re.search(r"http://127.0.0.1:\d+/", story)[0]
        assert b"[red]a-b" in urlopen(page, timeout=60).read()
        demo.send_signal(signal.SIGINT)
        assert (demo.communicate(timeout=60)[1], demo.returncode) == ("", 0)
    assert "AERATOR ON  [red]a-b" in story
    assert "CRITICAL" in story
    assert not list(scratch.rglob("*"))


def test_a_replay_keeps_the_clock_of_a_log_with_a_bare_offset_and_shortens_a_long_name(log):
    log.write_text(log.read_text().replace(",[red]a/b", f"+05:45,{'pond' * 20}"))
    result = pondcast("demo", "--replay", log, "--from", "2026-05-02T06:15Z", "--hours", 1, "--seconds", 0, "--exit")
    assert (result.returncode, result.stderr) == (0, "")
    assert "Sat 12:00  This is a recording" in result.stdout


def test_the_page_moves_if_its_port_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as other_program:
        taken = other_program.getsockname()[1]
        assert free_port(taken) != taken


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--hours", "3"], "add --replay LOG"),
        (["--replay", "LOG", "--from", "tuesday"], "is not a time"),
        (["--bundle", "LOG"], "bundle"),
        (["--replay", "LOG", "--species", "cod"], "choose from tilapia"),
        (["--replay", "LOG", "--from", "2030-01-01"], "within 2026-05-01 00:00 to 2026-05-03 09:00"),
    ],
)
def test_bad_input_gets_one_sentence(log, arguments, advice):
    result = pondcast("demo", "--exit", *(log if argument == "LOG" else argument for argument in arguments))
    assert result.returncode == 2
    assert advice in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_recording_shows_nothing_early_and_nothing_in_a_gap():
    time, oxygen = np.array([0.0, 900, 1800, 2700, 20_000, 20_900]), np.array([8.0, 7, 6, 5, 1, 1])
    whole, cut = (RecordedWater(time[:rows], {"do": oxygen[:rows]}, start=0) for rows in (6, 3))
    assert whole.advance(2250, 0) == cut.advance(2250, 0) == {"do": 6.5}
    assert whole.advance(10_000, 0) == {}
