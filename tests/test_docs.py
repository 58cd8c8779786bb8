"""The manual stays in step with the product."""

import re

import pytest

from fairwatch import load_config
from fairwatch.config.base import Section
from fairwatch.config.model import Model
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def kinds_of(section):
    return [section, *(kind for child in section.__subclasses__() for kind in kinds_of(child))]


def test_the_example_config_loads_and_states_the_real_defaults():
    example = load_config(ROOT / "config.example.yaml").models["loans"]
    assert {item.evidence for item in example.attributes.values()} == {"observed", "sampled", "proxy", "latent"}
    plain = Model(attributes=example.attributes)
    differing = {key for key in Model.model_fields if getattr(example, key) != getattr(plain, key)}
    assert differing == {"sources", "features", "intersections", "retrain", "positive_decision"}


def test_every_config_key_is_in_the_manual():
    words = set(re.findall(r"\w+", " ".join(page.read_text() for page in PAGES)))
    assert {key for section in kinds_of(Section) for key in section.model_fields} <= words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
