"""The manual's way through NAT, between two real sshds."""

import re
import subprocess
from contextlib import ExitStack, closing

from tests.deploy.gateways import GROUP_ID, USER_ID, Gateway, new_ssh_config
from tests.fleet.manual import from_the_manual
from tests.rig.programs import ROOT, accepts, eventually, free_port


class Server(Gateway):
    def _start_sshd(self):
        with (self.run_folder / "passwd").open("a") as users:
            users.write(f"tunnel:x:{USER_ID}:{GROUP_ID}::{self.root}:/bin/sh\n")
        super()._start_sshd(from_the_manual("Match User"))


def test_the_operator_reaches_a_gateway_that_only_connects_outwards(tmp_path):
    own, farms, key, port = new_ssh_config(tmp_path), tmp_path / "farm's config", tmp_path / "tunnel", free_port()
    with ExitStack() as stack:
        server = stack.enter_context(closing(Server("server", own, None)))
        gateway = stack.enter_context(closing(Gateway("direct", own, None)))
        known = tmp_path / "known_hosts"
        with known.open("a") as hosts:
            hosts.write(f"eluru {(gateway.run_folder / 'host-key.pub').read_text()}")
        trust = f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {known}\nBatchMode yes\n"

        def manual(words):
            return from_the_manual(words).replace("2201", str(port)).replace("~/.ssh/tunnel", str(key))

        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        with (server.run_folder / "authorized_keys").open("a") as keys:
            keys.write(manual("permitlisten").replace("KEY", key.with_suffix(".pub").read_text().strip()))
        way_out = manual("RemoteForward").replace("HostName localhost", f"HostName 127.0.0.1\nPort {server.port}")
        farms.write_text(way_out.replace("localhost:22", f"127.0.0.1:{gateway.port}") + trust)
        way_in = manual("ProxyJump").replace("ProxyJump localhost", "ProxyJump server")
        # ssh hands this name to its jump host through a shell, so it has no space in it.
        (operators := tmp_path / "config").write_text(f"{own.read_text()}{way_in}IdentityFile {gateway.key}\n{trust}")

        unit = (ROOT / "systemd/pondcast-tunnel@.service").read_text()
        ssh, *arguments = re.search(r"(?m)^ExecStart=(.*)", unit)[1].split()
        tunnel = stack.enter_context(subprocess.Popen([ssh, "-F", farms, *arguments]))
        stack.callback(tunnel.terminate)
        eventually(lambda: accepts(port))
        reached = subprocess.check_output([ssh, "-F", operators, "eluru", "echo $PONDCAST_ROOT"], text=True)
        assert reached.strip() == str(gateway.root)

        farms.write_text(re.sub("RemoteForward.*", "", farms.read_text()))
        another_port = ["-N", f"-R{free_port()}:127.0.0.1:{gateway.port}", "tunnel"]
        for use, refusal in (
            (another_port, "remote port forwarding failed"),
            ([f"-W127.0.0.1:{port}", "tunnel"], "administratively prohibited"),
            (["tunnel", "true"], "open failed"),
        ):
            command = [ssh, "-F", farms, "-oExitOnForwardFailure=yes", *use]
            assert refusal in subprocess.run(command, input="", capture_output=True, text=True, timeout=60).stderr
