"""The whole way: a probe on a pseudo-terminal, `pondcast run`, a phone, and the page."""

from urllib.request import urlopen

from tests.rig.farm import Farm
from tests.rig.programs import eventually, free_port


def test_a_call_survives_an_outage_and_kill_9_and_its_tap_shows_on_the_page(tmp_path, broker, ntfy):
    port = free_port()
    with Farm(tmp_path, broker) as farm:
        contact = f'[[contact]]\nname = "Watch"\nurl = "{ntfy.url("watch")}"\n'
        farm.path.write_text(farm.path.read_text().replace("enabled = false", f"port = {port}") + contact)
        ntfy.stop()
        farm.probes["north"].fault = "silent"
        farm.spawn()
        eventually(lambda: "Cannot reach Watch" in farm.log.read_text(), 120)
        farm.process.kill()
        farm.process.wait()

        ntfy.start()
        farm.spawn()
        call = eventually(lambda: ntfy.on("watch"), 120)[0]
        assert (call["title"], call["priority"]) == ("CRITICAL at test: Probe lost (north)", "max")
        ntfy.tap(call)

        def page():
            with urlopen(f"http://127.0.0.1:{port}/pond?name=north", timeout=60) as response:
                return response.read().decode()

        eventually(lambda: farm.alarms()["probe_lost"].acknowledged)
        eventually(lambda: "Acknowledged by: Watch (" in page())
