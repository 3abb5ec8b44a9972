"""A farm's own .po file: what it adds, what it corrects, and what is done with its mistakes."""

import re

import pytest

from deploy.settings import gather
from gateway.commissioning.check_languages import language_findings
from gateway.config.reader import read_config
from gateway.core.errors import InputError
from gateway.core.formatting import duration
from gateway.core.message import say
from gateway.locale.languages import Languages
from tests.languages.files import CRITICAL, HEADER, po
from tests.rig.programs import ROOT

DAYS = '\nmsgid "{count} day"\nmsgid_plural "{count} days"\n' + "".join(
    f'msgstr[{form}] "{{count}} {word}"\n' for form, word in enumerate(("doba", "doby", "dób"))
)
FARM = """
[farm]
name = "eluru"
timezone = "Asia/Kolkata"
language = "PL"
[[pond]]
name = "north"
species = "tilapia"
"""


def polish(folder, content):
    (folder / "pl.po").write_bytes(content if isinstance(content, bytes) else content.encode())
    (folder / "farm.toml").write_text(FARM)
    return read_config(folder / "farm.toml")


def critical(language):
    return say(CRITICAL, do="1.0").render(language)


def checked(config):
    return {row.device: row.result for row in language_findings(config)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_one_file_adds_a_language_with_its_plurals(tmp_path, encoding):
    config = polish(tmp_path, (po({CRITICAL: "mało tlenu: {do} mg/L"}) + DAYS).replace("\n", "\r\n").encode(encoding))
    language = config.farm.translator()
    assert (language.name, language.is_model_translated) == ("Polski", False)
    assert critical(language) == "mało tlenu: 1.0 mg/L"
    assert [duration(86400 * days).render(language) for days in (2, 5, 22)] == ["2 doby", "5 dób", "22 doby"]
    assert say("Power cut").render(language) == "Power cut"
    rows = checked(config)
    assert rows["pl.po"].mark == "ok" and re.fullmatch(r"2 of \d+ phrases are translated", rows["language pl"].found)
    assert gather(tmp_path / "farm.toml", config).keys() == {"farm.toml", "pl.po"}


def test_a_farm_corrects_single_phrases_of_a_shipped_language_or_of_a_region(tmp_path):
    shipped = Languages()["zh"]
    (tmp_path / "zh.po").write_text(po({"Power cut": "没电", CRITICAL: "{oxygen}"}, header=""))
    (tmp_path / "zh_TW.PO").write_text(po({"Low oxygen": "氧氣不足"}, header=""))
    own, regional = Languages(tmp_path)["zh"], Languages(tmp_path)["zh-tw"]
    assert (own("Power cut"), own.name, own.tag) == ("没电", "中文", "zh-Hans")
    assert (regional("Power cut"), regional("Low oxygen")) == ("没电", "氧氣不足")
    assert critical(own) == critical(shipped) != "oxygen is critical at 1.0 mg/L"


def test_the_manuals_example_works(tmp_path):
    (tmp_path / "es.po").write_text(re.search(r"```po\n(.*?)```", (ROOT / "docs/languages.md").read_text(), re.S)[1])
    assert critical(Languages(tmp_path)["es"]) == "el oxígeno está muy bajo: 1.0 mg/L"


@pytest.mark.parametrize(
    "wrong",
    ["tlen", "{tlen}", "{do", "{}", "{do} {do}", "{do.__class__}", "{do:>999999999}", "{do!r}", r"a\n{do}"],
)
def test_a_wrong_phrase_stays_english_and_is_named_with_its_line(tmp_path, wrong):
    config = polish(tmp_path, po({"Power cut": "Brak prądu", CRITICAL: wrong}))
    assert critical(config.farm.translator()) == "oxygen is critical at 1.0 mg/L"
    assert config.farm.translator()("Power cut") == "Brak prądu"
    mark, _, advice = checked(config)["pl.po"]
    assert mark == "FIX" and advice.startswith("line 9: the translation of 'oxygen is critical")


@pytest.mark.parametrize("entry", [f'msgid "{CRITICAL}"\nmsgstr " "', f'#, fuzzy\nmsgid "{CRITICAL}"\nmsgstr "{{do}}"'])
def test_an_empty_or_fuzzy_phrase_stays_english(tmp_path, entry):
    config = polish(tmp_path, f"{HEADER}\n{entry}\n")
    assert critical(config.farm.translator()) == "oxygen is critical at 1.0 mg/L"
    assert checked(config)["pl.po"].mark == "ok"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (HEADER + '\nmsgid "Power cut"\nmsgstr "Brak prądu\n', "line 7: a text needs a straight"),
        (HEADER + '\nmsgid "Power cut"\nmsgstr “Brak”\n', "line 7: a text needs a straight"),
        (HEADER + '\nmsgid "Power cut"\nmsgid "Low oxygen"\n', "line 7: each msgid"),
        (po({"Power cut": "Brak prądu"}).encode("cp1250"), "line 7: it is not UTF-8"),
        ("#" * (3 << 20), "over 2 MB"),
        (DAYS, "needs a header"),
        (HEADER.replace("n==1", "n/0") + DAYS, "needs a header"),
        (HEADER.replace("n==1", "exit()") + DAYS, "needs a header"),
        (HEADER + DAYS.rpartition("msgstr")[0], "needs the 3 plural forms"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_broken_file_is_named_and_stops_nothing(tmp_path, content, said):
    config = polish(tmp_path, content)
    assert duration(5 * 86400).render(config.farm.translator()) == "5 days"
    mark, _, advice = checked(config)["pl.po"]
    assert mark == "FIX" and said in advice


def test_check_names_a_file_or_a_phrase_that_is_never_used(tmp_path):
    (tmp_path / "spanish.po").write_text(po({}))
    rows = checked(polish(tmp_path, po({"Power cuts": "Brak prądu"})))
    assert rows["spanish.po"].mark == "FIX" and "no phrase 'Power cuts'" in rows["pl.po"].advice


def test_check_names_a_mistyped_phrase_beside_other_mistakes(tmp_path):
    phrases = {CRITICAL: "mało tlenu", "Power cuts": "Brak prądu", "{dya} Jun": "{day} cze"}
    mark, _, advice = checked(polish(tmp_path, po(phrases)))["pl.po"]
    assert mark == "FIX" and "must have exactly {do}" in advice
    assert re.findall(r"line \d+: pondcast has no phrase '(.*)'", advice) == ["Power cuts", "{dya} Jun"]


def test_a_language_with_no_file_is_refused_but_not_in_the_last_good_copy(tmp_path):
    (path := tmp_path / "farm.toml").write_text(FARM)
    with pytest.raises(InputError, match="no language 'pl': choose from en, es, id, te, vi, zh"):
        read_config(path)
    assert critical(read_config(path, tmp_path).farm.translator()) == "oxygen is critical at 1.0 mg/L"
