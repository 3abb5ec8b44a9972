"""Every phrase in the source has its translation in every shipped language. `make messages` counts the gaps."""

import polib
import pytest

from gateway.locale.catalogue import Catalogue, placeholders
from gateway.locale.languages import SHIPPED, TEMPLATE, Languages, po_files
from gateway.locale.refresh import source_phrases


def test_the_template_has_the_phrases_of_the_source():
    phrases = {(entry.msgid, entry.msgid_plural) for entry in source_phrases()}
    assert {("Oxygen is unknown", ""), ("Oxygen now", ""), ("{count} day", "{count} days")} <= phrases
    assert {(entry.msgid, entry.msgid_plural) for entry in polib.pofile(str(TEMPLATE))} == phrases, "run make messages"
    assert [one for one, many in phrases if many and placeholders(one) != placeholders(many)] == []


def test_each_language_is_offered_by_its_own_name():
    names = {language.tag: language.name for language in Languages().values()}
    assert names.items() >= {"en": "English", "es": "Español", "te": "తెలుగు", "zh-Hans": "中文"}.items()
    assert names.items() >= {"vi": "Tiếng Việt", "id": "Bahasa Indonesia"}.items()


@pytest.mark.parametrize("path", po_files(SHIPPED), ids=lambda path: path.stem)
def test_every_phrase_is_translated_with_the_same_placeholders_and_every_plural_form(path):
    catalogue, entries = Catalogue(path), polib.pofile(str(path))
    assert catalogue.mistakes == []
    assert "model-translated" in entries.header
    wanted = [(entry.msgid, entry.msgid_plural) for entry in polib.pofile(str(TEMPLATE))]
    assert {(entry.msgid, entry.msgid_plural) for entry in entries} == set(wanted), "run make messages"
    assert [phrase for phrase, _ in wanted if phrase not in catalogue.forms] == []
