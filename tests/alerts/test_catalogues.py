"""Every phrase in the source has its translation. `make messages` lists the gaps and compiles the catalogue."""

from string import Formatter

import pytest

from gateway.locale.languages import translator
from gateway.locale.refresh import TRANSLATED, read_catalogue, source_phrases


def placeholders(text):
    return sorted({parts[1:] for parts in Formatter().parse(text) if parts[1] is not None})


@pytest.mark.parametrize("language", TRANSLATED)
def test_every_phrase_is_translated_with_the_same_placeholders_and_compiled(language):
    phrases = {message.id for message in source_phrases() if message.id}
    translations = {m.id: m.string for m in read_catalogue(language) if m.id and m.string and not m.fuzzy}
    assert {"Oxygen is unknown", "Oxygen now", "; "} <= phrases  # from the controller, a template and `translate`
    assert phrases - translations.keys() == set(), "run `make messages`, and translate these"
    assert [phrase for phrase in phrases if placeholders(phrase) != placeholders(translations[phrase])] == []
    assert [phrase for phrase in phrases if translator(language)(phrase) != translations[phrase]] == []
