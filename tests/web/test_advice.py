"""What the page says about the whole night, and about what to do."""

from datetime import date

from tests.rig.bench import at, pond
from tests.rig.nights import aeration, night
from tests.web.visitors import Visitor


def test_from_noon_the_page_shows_the_whole_night_and_says_once_what_to_add(farm):
    bench = farm([pond("north", 2, area_ha=0.5), pond("bare", 0, area_ha=0.5)], at("2026-06-10 12:28"))
    bench.run(120)
    known = aeration(0.2, 1.7, [0.7] * 9, date(2026, 6, 10).toordinal())
    bench.forecast("north", night(bench, 0.2), night(bench, 1.7), aeration=known)
    bench.forecast("bare", night(bench, 2.0), aeration=aeration(2.0, 5.0))
    visitor = Visitor(bench)

    front = visitor.read("/")
    assert "Tonight's low 0.2 mg/L around 07:30 unless aerated" in front
    assert [front.count(f"add about {kw} kW of aeration") for kw in (3, 1.5)] == [1, 1]
    north = visitor.read("/pond?name=north")
    assert "09:30 2.2 1.4–3.0 3.7" in north and "10:30" not in north
    assert "uses about 4.2 kg of oxygen an hour. Its aerators and the air can deliver 5.6." in north


def test_the_morning_page_says_when_to_feed(farm):
    bench = farm(list("abcd"), at("2026-06-10 07:00"))
    bench.oxygen["d"] = 3.2
    bench.run(120)
    bench.forecast("d", [3.4, 4.4, *[6.0] * 10])
    assert all("Hold the feed until about 08:30." in Visitor(bench).read(path) for path in ("/", "/pond?name=d"))
