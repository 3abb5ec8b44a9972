"""The page and its report in each language."""

from gateway.core.commands import Configure, Override, Record
from gateway.core.forecast import Skill
from gateway.locale.languages import Languages
from gateway.outputs.labels import MODEL_TRANSLATED
from tests.languages.files import po
from tests.rig.bench import pond
from tests.web.visitors import PASSWORDS, PHONE, Visitor, log_in

PATHS = ("", "pond?name=north", "pond?name=south", "record?name=north", "settings?name=north", "diary")
WIDTH_UNFOLDED = """() => {
    document.querySelectorAll("details").forEach(each => each.open = true);
    return document.documentElement.scrollWidth;
}"""

# Chinese may break anywhere, and other text at a hyphen, but an aerator's name must stay whole.
BROKEN_WORDS = r"""() => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range(), broken = [];
    for (let text; text = texts.nextNode();) {
        const inChip = text.parentElement.closest(".chip");
        for (const word of text.data.matchAll(inChip ? /[^\s\p{sc=Han}]+/gu : /[[\p{L}\p{M}\d]--\p{sc=Han}]+/gv)) {
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
        }
    }
    return broken;
}"""


def test_no_page_is_too_wide_or_breaks_a_word_on_a_phone_in_any_shipped_language(farm, page):
    bench = farm([pond(name, aerators=2) for name in ("north", "south", "east", "west", "lost")], web=PASSWORDS)
    bench.oxygen |= {"north": 1.0, "lost": None}
    bench.dead.add(("north", "paddle-1"))
    bench.run(300)
    bench.forecast("south", 1.5, 2.0, skill=Skill(0.3, 0.6, 100))
    bench.forecast("east", 3.0, 5.0)
    bench.ask(Record(pond="south", do=4.0, ph=7.5, ammonia=1.0, feed_kg=12))
    bench.ask(Configure(pond="south", values={"do_warn": 3.0}))
    bench.ask(Override(pond="east", state="on"))
    bench.flush()
    page.goto(bench.address)
    log_in(page, "manager")
    page.locator("#verdict").wait_for()

    too_wide, broken = {}, {}
    for code, language in Languages().items():
        page.goto(f"{bench.address}/?lang={code}")
        for path in PATHS:
            page.goto(f"{bench.address}/{path}")
            folded = page.evaluate(BROKEN_WORDS)
            if (width := page.evaluate(WIDTH_UNFOLDED)) > PHONE:
                too_wide[code, path] = width
            if words := folded + page.evaluate(BROKEN_WORDS):
                broken[code, path] = set(words)
        assert page.get_attribute("html", "lang") == language.tag
        notices = [] if code == "en" else [MODEL_TRANSLATED.render(language)]
        assert page.locator("#translated").all_inner_texts() == notices
    assert (too_wide, broken) == ({}, {})


def test_a_worker_picks_the_farms_own_language_and_its_words_stay_text(farm, tmp_path):
    phrases = {"Oxygen now": "<b>Tlen</b>", "Pond report": "<b>Raport</b>", "Date": "=1+1", "{day} Jun": "{day} cze"}
    (tmp_path / "pl.po").write_text(po(phrases))
    bench = farm(farm={"language_dir": str(tmp_path)})
    bench.run(60)
    bench.flush()
    visitor = Visitor(bench)
    visitor.ask("/")
    assert '<a lang="pl" href="./?lang=pl">Polski</a>' in visitor.text
    visitor.ask("/?lang=pl")
    assert "<b>Tlen</b>" in visitor.read("/pond?name=north") and "<b>Tlen" not in visitor.text
    assert '<html lang="pl">' in visitor.text and "language model" not in visitor.text
    visitor.ask("/report?month=2026-06")
    assert "&lt;b&gt;Raport" in visitor.text and ">10 cze<" in visitor.text
    visitor.ask("/report?month=2026-06&form=csv")
    assert visitor.text[1:].lstrip('"').startswith("'=1+1")
