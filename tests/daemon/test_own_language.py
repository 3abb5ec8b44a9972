"""A farm's own .po file, in the real process."""

import signal

from tests.languages.files import po
from tests.rig.programs import eventually, pondcast


def test_a_reload_reads_the_corrected_file_and_a_broken_one_stops_nothing(make_farm, listener):
    farm = make_farm()
    farm.path.write_text(farm.path.read_text().replace("[farm]", '[farm]\nlanguage = "pl"'))
    (own := farm.path.with_name("pl.po")).write_text(po({"The note is recorded.": "Zapisano."}))
    process = farm.spawn()
    eventually(farm.resting)
    assert "Zapisano." in pondcast("record", "north", "--note", "x", "--config", farm.path).stdout

    own.write_text(po({"There is enough oxygen": "Tlenu wystarcza"}))
    process.send_signal(signal.SIGHUP)
    eventually(lambda: "Tlenu wystarcza" in str(listener.texts("#")))

    own.write_text('msgid "')
    process.send_signal(signal.SIGHUP)
    eventually(lambda: "pl.po: line 1" in farm.log.read_text())
    eventually(farm.resting)
    assert "Traceback" not in farm.log.read_text()
