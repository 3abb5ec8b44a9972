"""A farm without a broker of its own joins a fleet, and leaves it."""

import json
import shutil
import socket

from fleet.set_up import broker_of
from tests.deploy.gateways import farm_file
from tests.fleet.rig import Operator, listen
from tests.rig.programs import eventually


def test_install_sets_up_the_bridge_takes_back_a_bad_one_and_removes_it(new_gateway, tmp_path):
    pi = new_gateway("remote")
    with Operator(tmp_path / "operator", ["eluru"]) as operator, socket.create_server(("127.0.0.1", 0)) as taken:
        reader = listen(operator, broker_of(operator.config))
        table = operator.table("eluru").replace(str(operator.certificate), "fleet.crt")
        farm = farm_file(tmp_path / "farm", more=table)
        missing = pi.operate("install", "remote", "--config", farm)
        assert (missing.returncode, "ca_file of [fleet] cannot be used" in missing.stderr) == (2, True)

        shutil.copy(operator.certificate, farm.parent)
        assert "The bridge is connected to 127.0.0.1" in pi.install("--config", farm).stdout
        assert "level" in json.loads(eventually(lambda: reader.heard, 90)[0][1])
        assert (pi.run_folder / "pondcast-bridge.enabled").exists()

        daemon, settings = pi.pid(), (pi.root / "etc/mosquitto/pondcast-bridge.conf").read_text()
        farm_file(farm.parent, more=f"{table.rpartition('local_port')[0]}local_port = {taken.getsockname()[1]}")
        refused = pi.operate("install", "remote", "--config", farm)
        assert "set `local_port`" in refused.stderr and "as it was" in refused.stderr
        assert (pi.pid(), (pi.root / "etc/mosquitto/pondcast-bridge.conf").read_text()) == (daemon, settings)
        assert pi.pid("pondcast-bridge")

        pi.install("--config", farm_file(farm.parent))
        assert not pi.pid("pondcast-bridge") and not list((pi.root / "etc").rglob("pondcast-bridge*"))
