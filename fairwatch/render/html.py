"""The daemon's pages, and the same view as one file. Each carries its own styles and scripts, and loads nothing."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from fairwatch.alerts.wording import figure
from fairwatch.common.times import now, parse_instant
from fairwatch.config.model import Model
from fairwatch.engine.history import ALWAYS, Excerpt
from fairwatch.engine.monitor import Monitor
from fairwatch.render import briefing, words
from fairwatch.render.charts import window_for
from fairwatch.render.panels import incident_charts, panel
from fairwatch.render.waterfall import cause_title, waterfall
from fairwatch.render.words import Entry

_STYLES = ("vendor/uPlot.min.css", "base.css", "pages.css")
_SCRIPTS = ("vendor/uPlot.iife.min.js", "charts.js", "refresh.js")


@dataclass
class Subject:
    """What is known about one model."""

    name: str
    model: Model
    report: Entry
    snapshots: Mapping[str, Entry]  # by id, newest first
    window: str  # of the charts
    excerpts: Sequence[Excerpt] = field(default_factory=list)
    idle: int | None = None  # since the daemon last got a prediction
    runbook: str | None = None  # where it is not the daemon's own
    has_card: bool = False  # whether a retrain has finished

    @property
    def silent_for(self) -> str | None:
        return briefing.silence(self.model, self.idle)

    @property
    def state(self) -> words.Finding:
        return briefing.state_of(self.report, self.silent_for)

    @property
    def briefings(self) -> list[briefing.Briefing]:
        return briefing.briefings(self.report, self.model, self.snapshots)

    def briefing_of(self, snapshot: Entry) -> briefing.Briefing:
        return briefing.briefing(self.report, self.model, briefing.alert_of(self.report, snapshot), snapshot)


def fleet_page(subjects: Sequence[Subject]) -> str:
    urgency = ("red", "yellow", "grey", "green")
    steady = [replace(each, window=window_for(each.model, each.report, 0)) for each in subjects]
    return _render("fleet", root="./", subjects=sorted(steady, key=lambda each: urgency.index(each.state.tone)))


def model_page(subject: Subject) -> str:
    return _render("model", root="../", subject=subject)


def snapshot_page(subject: Subject, alert: Entry | None, snapshot: Entry | None) -> str:
    brief = briefing.briefing(subject.report, subject.model, alert, snapshot)
    return _render("snapshot", root="../../../", subject=subject, brief=brief)


def problem_page(root: str, title: str, text: str) -> str:
    return _render("problem", root=root, title=title, text=text)


def report_page(reports: Mapping[str, Entry], monitors: Mapping[str, Monitor]) -> str:
    subjects = []
    for name, report in reports.items():
        monitor = monitors[name]
        edges = (report.get("period", {}).get(edge) for edge in ("from", "to"))
        since, until = (parse_instant(edge) if edge else widest for edge, widest in zip(edges, ALWAYS, strict=True))
        first, last = monitor.lanes[0].watches[0].first_seen or 0, monitor.clock.now or 0
        window = window_for(monitor.model, report, min(until, last) - max(since, first))
        excerpts = [Excerpt.of(monitor, lane, window, (since, until)) for lane in monitor.watched_lanes]
        snapshots = {snapshot["id"]: snapshot for snapshot in report.get("snapshots", [])}
        subjects.append(Subject(name, monitor.model, report, snapshots, window, excerpts))
    return _render("report", root=None, subjects=subjects)


def with_commands(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def base_styles() -> Markup:
    return _bundle(("base.css",))


@cache
def content_policy() -> str:
    """Only the page's own script and styles run, whatever its data holds."""
    style, script = (
        base64.b64encode(hashlib.sha256(_bundle(names).encode()).digest()).decode() for names in (_STYLES, _SCRIPTS)
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'"
    )


def _render(template: str, **context: Any) -> str:
    """`root` leads from the page to the daemon's own, so that links hold behind a proxy. A file has none."""
    return _environment().get_template(f"{template}.html").render(made=now(), **context)


@cache
def _bundle(names: tuple[str, ...]) -> Markup:
    return Markup("\n".join(files("fairwatch.render").joinpath("web", name).read_text("utf-8") for name in names))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairwatch.render", "web/templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "figure": figure,
        "thousands": "{:,}".format,
        "percent": words.percent,
        "path": lambda text: quote(str(text), safe=""),
        "signed": words.signed,
        "when": words.when,
        "readable_times": words.readable_times,
        "roughly": words.roughly,
        "metric": words.metric_name,
        "crossed": words.crossed_name,
        "cause_title": cause_title,
        "with_commands": with_commands,
    }
    environment.globals |= {
        "policy": content_policy(),
        "styles": _bundle(_STYLES),
        "scripts": _bundle(_SCRIPTS),
        "words": words,
        "briefing": briefing,
        "panel": panel,
        "incident_charts": incident_charts,
        "waterfall": waterfall,
    }
    return environment
