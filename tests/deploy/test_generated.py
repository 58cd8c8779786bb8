"""The alert rules and dashboards, as far as they can be checked without a daemon."""

import re
import subprocess

import pytest

from deploy.prometheus.generate import FAIRNESS, MONITOR, RULES_FILE, rules_text
from fairwatch.delivery.runbook import runbook_page
from tests.support.programs import need

NAMES = [rule["alert"] for rule in FAIRNESS + MONITOR]


def test_the_committed_rules_are_current():
    assert RULES_FILE.read_text() == rules_text(), "run `python -m deploy.prometheus.generate`"


# The SDK prefers its second schema, which older Grafanas cannot read.
@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")
def test_the_committed_dashboards_are_current():
    from grafana.generate import FOLDER, dashboard_texts

    committed = {path.name: path.read_text() for path in FOLDER.iterdir()}
    assert committed == dashboard_texts(), "run `python -m grafana.generate`"


def test_every_rule_passes_its_promtool_test():
    cases = RULES_FILE.with_name("rules.test.yml")
    assert [name for name in NAMES if name not in cases.read_text()] == []
    result = subprocess.run([need("promtool"), "test", "rules", cases], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_rule_has_a_runbook_section_and_the_runbook_has_no_dead_link():
    sections = set(re.findall(r'<h2 id="([^"]+)"', runbook_page()))
    assert {name.lower() for name in NAMES} <= sections
    assert set(re.findall(r'<a href="([^"]+)"', runbook_page())) <= {f"#{section}" for section in sections}
