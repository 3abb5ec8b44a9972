import subprocess

import pytest

from tests.rig.broker import Broker
from tests.rig.farm import Farm
from tests.rig.programs import eventually, free_port, program

PASSWORD = "tr0ut-and-c4rp"


@pytest.fixture
def secured(tmp_path):
    """A broker with a second listener, which wants TLS and a password."""
    key, certificate, passwords, port = tmp_path / "key.pem", tmp_path / "ca.pem", tmp_path / "passwords", free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=farm -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True)
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", passwords, "gateway", PASSWORD], check=True)
    listener = f"listener {port} 127.0.0.1\ncertfile {certificate}\nkeyfile {key}"
    broker = Broker(tmp_path / "broker", f"allow_anonymous true\npassword_file {passwords}\n{listener}")
    broker.start()
    with Farm(tmp_path, broker) as farm:

        def spawn(password, trusted=True):
            login = f'port = {port}\ntls = true\nusername = "gateway"\npassword = "{password}"\n'
            login += 'ca_file = "ca.pem"' if trusted else ""
            farm.path.write_text(farm.path.read_text().replace(f"port = {broker.port}", login))
            farm.spawn()
            return farm

        yield spawn
    broker.stop()


def test_tls_and_a_password(secured):
    farm = secured(PASSWORD)
    eventually(farm.resting)
    assert PASSWORD not in farm.log.read_text()


def test_a_wrong_password_is_named_but_not_quoted(secured):
    farm = secured("wrong-secret")
    eventually(lambda: "refused the login" in farm.log.read_text())
    assert "wrong-secret" not in farm.log.read_text()


def test_an_unknown_certificate_is_refused(secured):
    farm = secured(PASSWORD, trusted=False)
    eventually(lambda: "certificate" in farm.log.read_text())
    assert not farm.relays["north"].commands
