import hashlib
import itertools
import math
import os
import signal
import subprocess
import time
from contextlib import suppress

import msgspec
import pytest

from deploy import framing, hosts
from deploy.link import Link
from deploy.protocol import AGENT, Pull, Push
from gateway.core.errors import PondcastError
from gateway.daemon import requests
from gateway.forecast.bundle import LARGEST_BYTES, load_bundle
from gateway.store.history import History
from simulator.hardware import SimulatedBus, SimulatedProbe
from tests.deploy import bundles
from tests.deploy.gateways import GROUP_ID, USER_ID, add_readings, farm_file
from tests.rig.programs import eventually, free_port

STEPS = ("receiving", "verifying", "backtesting", "switching")
NAMES = (f"model-{number}" for number in itertools.count())


class CutError(Exception):
    pass


def oxygen(moment):
    return 7 + 2 * math.sin(moment * 2 * math.pi / 86400) + 0.2 * math.sin(moment / 50_000)


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("farm")
    bundles.write(folder, "shipped").rename(folder / "shipped.bundle")
    return farm_file(folder, farm='bundle = "shipped.bundle"')


@pytest.fixture(scope="module")
def pi(new_gateway, farm):
    """Five days of history, and a probe that goes on from there."""
    pi, now = new_gateway("pi"), time.time()
    add_readings(pi.state, [(moment, "north", oxygen(moment)) for moment in range(int(now) - 5 * 86400, int(now), 600)])
    pi.config.parent.mkdir(parents=True)
    with SimulatedBus(pi.config.with_name("ttyUSB0")) as bus:
        bus.add(SimulatedProbe("renke-rs-ldo", 1, source=lambda: {"do": oxygen(time.time()), "temp": 28.0}))
        for path in (pi.root / "etc", pi.root / "var", os.path.realpath(bus.port)):
            pi.hand_over(path)
        pi.install("--config", farm)
        eventually(lambda: forecaster(pi) == "shipped")
        yield pi


@pytest.fixture(scope="module")
def newcomer(new_gateway, farm):
    newcomer = new_gateway("new-farm")
    newcomer.install("--config", farm)
    return newcomer


def forecaster(pi):
    """The bundle behind the forecast that the guard is acting on."""
    forecast = requests.status(pi.state).farm.ponds[0].forecast
    return forecast and forecast.scenarios and forecast.bundle


def send(pi, content, listen=None, **claims):
    """Push, without the check that the operator's own command makes first."""
    request = Push(**{"size": len(content), "sha256": hashlib.sha256(content).hexdigest()} | claims)
    return hosts.call(Link(pi.name, pi.ssh_config), request, content, listen)


def assert_runs_one_of(pi, *names):
    """The same one after a restart too, and whatever was left behind does not block the next push."""
    eventually(lambda: not pi.agents())
    on_card = pi.state / "bundles/current.bundle"
    eventually(lambda: forecaster(pi) in names and forecaster(pi) == load_bundle(on_card).name)


def test_push_switches_while_polling_goes_on_and_rollback_goes_back(pi, tmp_path):
    assert "none to go back from" in pi.operate("rollback", "pi").stdout
    process, started = pi.pid(), time.time()
    result = pi.operate("push", bundles.write(tmp_path, "spring", bias=0.01), "pi")
    assert (result.returncode, result.stdout.count("\n")) == (0, 1)
    assert result.stdout.startswith("pi: now runs spring; its error is 0.")
    assert forecaster(pi) == pi.status()["bundle"] == "spring"
    assert "running already" in pi.operate("push", next(tmp_path.glob("*.bundle")), "pi").stdout

    assert pi.operate("rollback", "pi").stdout == "pi: back on shipped.\n"
    assert forecaster(pi) == "shipped"
    assert pi.operate("rollback", "pi").stdout == "pi: back on spring.\n"
    assert pi.pid() == process
    with History(pi.state) as history:
        assert len(list(history.samples("north", started))) > 1
    assert "probe_lost" not in [alarm.kind for _, alarm in History(pi.state).alarms()]
    assert sorted(path.name for path in pi.state.glob("bundles/*")) == ["current.bundle", "previous.bundle"]


def test_a_clearly_worse_bundle_needs_force(pi, tmp_path):
    before, worse = forecaster(pi), bundles.write(tmp_path, "too-hopeful", bias=2)
    refused = pi.operate("push", worse, "pi")
    assert (refused.returncode, forecaster(pi)) == (1, before)
    assert "FAILED: Refused, since its error is" in refused.stdout
    assert "now runs too-hopeful, forced" in pi.operate("push", "--force", worse, "pi").stdout
    assert pi.operate("rollback", "pi").stdout == f"pi: back on {before}.\n"


def test_a_bundle_that_gives_no_forecast_here_is_dropped_even_if_forced(pi, tmp_path):
    before = forecaster(pi)
    result = pi.operate("push", "--force", bundles.write(tmp_path, "needs-a-ph-probe", column="ph"), "pi")
    assert (result.returncode, "was not taken" in result.stdout) == (1, True)
    assert_runs_one_of(pi, before)


def test_an_upgrade_that_cannot_forecast_is_taken_back(pi, tmp_path):
    before = forecaster(pi)
    broken = pi.another_version(tmp_path, "gateway/forecast/bundle/model.py", "import os; os._exit(132)")
    result = pi.operate("install", "pi", source=broken)
    assert (result.returncode, "does not forecast" in result.stderr) == (1, True)
    eventually(lambda: forecaster(pi) == before)


def flipped(content):
    return content[:200] + bytes([content[200] ^ 1]) + content[201:]


@pytest.mark.parametrize(
    ("options", "spoil", "claims", "cause"),
    [
        ({}, lambda content: content[:-100], {}, "damaged or not a bundle"),
        ({}, flipped, {}, "damaged or not a bundle"),
        ({"bias": 0.1, "examples_bias": 0}, bytes, {}, "does not reproduce its own examples"),
        ({"bundle_format": 99}, bytes, {}, "has bundle format 99"),
        ({}, bytes, {"sha256": "0" * 64}, "changed on the way"),
        ({}, bytes, {"size": LARGEST_BYTES + 1}, "larger than"),
    ],
    ids=["truncated", "altered", "another graph", "too new", "altered on the way", "too large"],
)
def test_the_gateway_refuses_a_bad_bundle_even_if_forced(pi, tmp_path, options, spoil, claims, cause):
    before = forecaster(pi)
    with pytest.raises(PondcastError, match=cause):
        send(pi, spoil(bundles.write(tmp_path, "bad", **options).read_bytes()), force=True, **claims)
    assert forecaster(pi) == before
    assert not list(pi.state.glob("bundles/incoming*"))


def test_a_damaged_file_is_refused_before_any_upload(pi, tmp_path):
    (tmp_path / "half.bundle").write_bytes(bundles.write(tmp_path, "whole").read_bytes()[:-50])
    result = pi.operate("push", tmp_path / "half.bundle", "pi")
    assert (result.returncode, result.stdout, "damaged" in result.stderr) == (2, "", True)


def test_a_link_cut_during_the_upload_changes_nothing(pi, tmp_path):
    before = forecaster(pi)
    with pi.link_that_breaks("weak", up=60_000) as host:
        result = pi.operate("push", bundles.write(tmp_path, "large", padding=200_000), host)
    assert (result.returncode, "was cut" in result.stdout) == (1, True)
    assert_runs_one_of(pi, before)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("blow", ["cut", "kill"])
def test_a_cut_or_a_kill_at_any_step_leaves_the_old_or_the_new(pi, tmp_path, step, blow):
    old, new, reached = forecaster(pi), next(NAMES), []

    def strike(_, begun):
        if begun == step:
            reached.append(begun)
            if blow == "cut":
                raise CutError
            for agent in pi.agents():
                with suppress(ProcessLookupError):
                    os.kill(agent, signal.SIGKILL)

    with suppress(CutError, PondcastError):
        send(pi, bundles.write(tmp_path, new).read_bytes(), strike)
    assert reached
    assert_runs_one_of(pi, old, new)
    settle(pi)


def settle(pi):
    """A switch that the daemon has begun outlives whoever asked for it."""
    eventually(lambda: "Another bundle" not in requests.activate(pi.state, pi.state / "no such.bundle").message)


def test_a_daemon_killed_while_switching_comes_back_with_one_of_them(pi, tmp_path):
    old, new = forecaster(pi), next(NAMES)
    with suppress(PondcastError):
        content = bundles.write(tmp_path, new).read_bytes()
        send(pi, content, lambda _, step: step == "switching" and os.kill(pi.pid(), signal.SIGKILL))
    assert "is not running" in pi.operate("push", bundles.write(tmp_path, "meanwhile"), "pi").stdout
    assert pi.shell("systemctl", "restart", "pondcast").returncode == 0
    assert_runs_one_of(pi, old, new)


def test_of_two_pushes_at_once_the_second_is_turned_away(pi, tmp_path):
    second = []

    def push_meanwhile(_, step):
        if step == "verifying":
            [agent] = pi.agents()
            os.kill(agent, signal.SIGSTOP)
            second.append(pi.operate("push", bundles.write(tmp_path, "second"), "pi"))
            os.kill(agent, signal.SIGCONT)

    assert "now runs first" in send(pi, bundles.write(tmp_path, "first").read_bytes(), push_meanwhile)
    assert (second[0].returncode, "Another push" in second[0].stdout) == (1, True)
    assert forecaster(pi) == "first"


@pytest.mark.parametrize("hosts", [("pi", "down", "new-farm"), ("down", "pi", "new-farm")])
def test_one_host_down_fails_alone(pi, newcomer, tmp_path, hosts):
    pi.alias("down", free_port())
    name = next(NAMES)
    result = pi.operate("push", bundles.write(tmp_path, name), *hosts)
    lines = dict(line.split(": ", 1) for line in result.stdout.splitlines())
    assert result.returncode == 1
    assert lines["down"].startswith("FAILED: The connection failed")
    assert lines["pi"].startswith(f"now runs {name}; its error")
    assert lines["new-farm"].startswith(f"now runs {name}; too little history")


def test_a_canary_that_refuses_spares_the_others(pi, newcomer, tmp_path):
    before = requests.status(newcomer.state).bundle
    result = pi.operate("push", bundles.write(tmp_path, "wild", bias=3), "pi", "new-farm")
    assert result.returncode == 1
    assert result.stdout.splitlines()[1] == "new-farm: SKIPPED: the canary, pi, failed."
    assert requests.status(newcomer.state).bundle == before


def test_status_of_several_hosts(pi, newcomer):
    pi.alias("down", free_port())
    result = pi.operate("status", "pi", "down", "new-farm")
    first, down, new = result.stdout.split("\n\n")
    assert result.returncode == 1
    assert f"bundle {forecaster(pi)}" in first
    assert "  lowest " in first
    assert down.startswith("down: FAILED")
    assert "north: DO UNKNOWN" in new


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as a second user")
def test_an_operator_needs_only_the_group_and_leaves_the_daemon_its_files(newcomer, tmp_path):
    def ask(request, payload=b""):
        operator = newcomer.as_user | {"user": USER_ID + 1, "group": GROUP_ID + 1, "extra_groups": [GROUP_ID]}
        said = msgspec.json.encode(request) + b"\n" + payload
        return framing.parse(subprocess.check_output([AGENT], input=said, **operator).splitlines()[-1])[0]

    newcomer.root.chmod(0o750)
    content = bundles.write(tmp_path, "by-another").read_bytes()
    assert ask(Push(len(content), hashlib.sha256(content).hexdigest()), content) == "result"
    newcomer.shell("systemctl", "stop", "pondcast")
    assert ask(Pull()) == "result"
    assert newcomer.shell("find", newcomer.state, "!", "-writable").stdout == ""
