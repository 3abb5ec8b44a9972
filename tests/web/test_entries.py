"""What staff enter, through the controller and the store to the diary and the report."""

from gateway.core.commands import Record
from tests.month.farm import words
from tests.web.visitors import PASSWORDS, Visitor


def reports(bench):
    bench.flush()
    visitor = Visitor(bench, "worker")
    assert visitor.ask("/report?month=2026-06&form=html") == 200
    html = words(visitor.text)
    assert visitor.ask("/report?month=2026-06&form=csv") == 200
    return html, visitor.text


def test_the_report_gives_what_the_probe_itself_read_at_the_time_that_the_diary_gives(farm):
    bench = farm(web=PASSWORDS)
    bench.run(60)
    bench.ask(Record(pond="north", do=1.5, time=bench.now().wall + 180))
    bench.run(60)
    assert "agrees (6.0" in bench.ask(Record(pond="north", do=6.2)).message.render()
    bench.run(300)
    html, sheet = reports(bench)
    assert "22:01 | 1.5 | 6.03" in html and "22:02 | 6.2 | 6.03" in html
    assert sheet.count("The probe read 6.03 mg/L.") == 2
    assert "22:01 Entered by hand Oxygen: 1.5" in Visitor(bench, "worker").read("/diary?name=north")
