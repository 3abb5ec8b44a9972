"""Every link of the manual leads somewhere, and every option in its examples exists."""

import re

import click
import pytest

from gateway.cli import pondcast
from tests.rig.programs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    targets = (target.partition("#") for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_and_anchors_exist(page):
    for path, anchor in links(page):
        assert path.exists() and (not anchor or anchor in anchors(path)), f"{path.name}#{anchor}"


def test_every_page_and_picture_can_be_reached():
    linked = {path for page in PAGES for path, _ in links(page) if path != page}
    assert {*ROOT.glob("docs/*.md"), *ROOT.glob("docs/images/*")} <= linked


@every_page
def test_commands_and_their_options_exist(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    examples = "\n".join([blocks, *re.findall(r"`([^`]*)`", prose(page))])
    for name, rest in re.findall(r"^pondcast ([a-z]+)([^#\n]*)", examples, re.MULTILINE):
        command = pondcast.get_command(click.Context(pondcast), name)
        assert command, name
        known = {option for parameter in command.params for option in (*parameter.opts, *parameter.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known, f"pondcast {name}{rest}"
