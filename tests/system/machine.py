"""One emulated computer. Its network is QEMU's own, closed but for a few ports on this computer's loopback."""

import subprocess
import tempfile
import time
from itertools import cycle
from pathlib import Path

from tests.rig.programs import free_port, program

PATIENCE_SECONDS = 600  # emulation is slow, and slower still beside other work
PHONE = "10.0.2.100"  # exists only inside QEMU, which hands its port 80 to the stand-in for ntfy
# Each saves time under emulation. With fixed addresses, above all, QEMU translates a library only once.
QUICK = (
    "quiet mitigations=off norandmaps nokaslr cryptomgr.notests tsc=reliable no_timer_check init_on_alloc=0 "
    "audit=0 nowatchdog lsm=capability,yama i8042.nopnp i8042.noaux i8042.nokbd systemd.show_status=0"
)


def until(probe, what, seconds=PATIENCE_SECONDS, pause=1):
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"after {seconds} s, still not so: {what}"
        time.sleep(pause)
    return value


def note(text):
    print(f"{time.strftime('%H:%M:%S')} {text}", flush=True)


class Machine:
    def __init__(self, image, folder, bus_port, phone_port):
        self.image, self.folder, self.disk = image, folder, folder / "disk.qcow2"
        self.bus_port, self.phone_port = bus_port, phone_port
        self.ssh_port, self.mqtt_port, self.ssh_config = free_port(), free_port(), folder / "ssh_config"
        self.ssh_config.write_text(
            f"Host pi\nHostName 127.0.0.1\nPort {self.ssh_port}\n"
            f"Host *\nUser pi\nIdentityFile {image / 'key'}\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n"
            "GlobalKnownHostsFile none\nUserKnownHostsFile /dev/null\nStrictHostKeyChecking no\nLogLevel ERROR\n"
            "KexAlgorithms curve25519-sha256\nConnectTimeout 120\nServerAliveInterval 120\n"
        )
        self._qemu = self._login = self.modem_port = None
        self.page_port, self._sockets = free_port(), tempfile.TemporaryDirectory()
        self.daemon_socket, self._shared = (Path(self._sockets.name, name) for name in ("daemon", "ssh"))

    @property
    def is_on(self):
        return bool(self._qemu)

    def insert_card(self, original):
        """Writes go to a layer of its own, so the original serves many steps."""
        kind = "qcow2" if original.suffix == ".qcow2" else "raw"
        subprocess.run(
            [program("qemu-img"), "create", "-qf", "qcow2", "-b", original, "-F", kind, self.disk], check=True
        )

    def switch_on(self, has_clock=True, has_network=True):
        kernel_options = f"root=/dev/vda rw console=ttyS0 {QUICK} true_time={time.time():.0f}"
        kernel_options += "" if has_clock else " initcall_blacklist=cmos_init"
        network = (
            f"user,id=net,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{self.ssh_port}-:22,"
            f"hostfwd=tcp:127.0.0.1:{self.mqtt_port}-:1883,"
            f"guestfwd=tcp:{PHONE}:80-cmd:{program('socat')} - TCP:127.0.0.1:{self.phone_port}"
        )
        options = {
            "-accel": "tcg",
            "-cpu": "Nehalem",
            "-smp": "1",
            "-m": "1024",
            "-kernel": self.image / "kernel",
            "-initrd": self.image / "initrd",
            "-append": kernel_options,
            "-drive": f"file={self.disk},if=virtio",
            "-rtc": "base=utc" if has_clock else "base=2020-01-01T00:00:00",
            "-netdev": network,
            "-chardev": f"socket,id=bus,host=127.0.0.1,port={self.bus_port},nodelay=on,reconnect=1",
            "-serial": f"file:{self.folder / 'console.log'}",
            "-display": "none",
            "-monitor": "stdio",
        }
        devices = ("virtio-net-pci,netdev=net", "virtio-rng-pci", "qemu-xhci")
        devices += ("usb-serial,chardev=bus,serial=PONDS",)  # it is plugged in while its socket is connected
        if self.modem_port:
            devices += ("usb-serial,chardev=modem,always-plugged=on,serial=MODEM",)
        command = [program("qemu-system-x86_64"), "-nodefaults", "-no-reboot", "-S"]
        command += [word for pair in [*options.items(), *(("-device", each) for each in devices)] for word in pair]
        command += ["-chardev", f"serial,id=modem,path={self.modem_port}"] if self.modem_port else []
        self._qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
        self.connect_network(has_network)
        self._tell("cont")

    def boot(self, **hardware):
        began = time.monotonic()
        self.switch_on(**hardware)
        self.await_login()
        self.boot_seconds = time.monotonic() - began
        note(f"Booted in {self.boot_seconds:.0f} s")

    def await_login(self):
        """Root's one connection carries its commands, the daemon's socket and the page, which spares the guest."""
        ways = [f"-L{self.daemon_socket}:/var/lib/pondcast/daemon.sock", f"-L127.0.0.1:{self.page_port}:127.0.0.1:8080"]
        waits = cycle((4, 4, 4, 20))  # QEMU is slow to repeat a call that the guest was not yet there to take

        def is_open():
            if not self._login or self._login.poll() is not None:
                options = ["-MNS", self._shared, "-oStreamLocalBindUnlink=yes", f"-oConnectTimeout={next(waits)}"]
                command = ["ssh", "-F", self.ssh_config, *options, *ways, "root@pi"]
                self._login = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            return self._shared.exists() and self.attempt("test ! -e /run/nologin").returncode == 0

        until(is_open, "the machine takes a login", pause=0.3)

    def cut_power(self):
        """Whatever the guest had not yet written out is lost."""
        for process in filter(None, (self._qemu, self._login)):
            process.kill()
            process.communicate()
        self._qemu = self._login = None
        self._shared.unlink(missing_ok=True)

    def shut_down(self):
        self.attempt("systemctl poweroff")
        self._qemu.wait(PATIENCE_SECONDS)
        self.cut_power()

    def keep_card(self, path):
        self.shut_down()
        self.disk.replace(path)

    def connect_network(self, connected):
        self._tell(f"set_link net {'on' if connected else 'off'}")

    def attempt(self, script, user="root", input=""):
        command = ["ssh", "-F", self.ssh_config, "-S", self._shared if user == "root" else "none", f"{user}@pi", script]
        return subprocess.run(command, input=input, capture_output=True, text=True, timeout=PATIENCE_SECONDS)

    def run(self, script, user="root", input=""):
        done = self.attempt(script, user, input)
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    def write(self, path, text, user="root"):
        self.run(f"mkdir -p $(dirname {path}) && cat > {path}", user, text)

    def unit(self, name, key):
        return self.run(f"systemctl show {name} --value --property {key}")

    def _tell(self, command):
        self._qemu.stdin.write(f"{command}\n")
        self._qemu.stdin.flush()
