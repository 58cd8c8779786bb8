"""The daemon, Prometheus and Alertmanager, on the shipped configs with only addresses and intervals changed."""

import html
import json
import re
import time
from string import Template

import confluent_kafka
import httpx
import polars as pl
import yaml

from tests.support import ROOT
from tests.support.alerting import Hook, alertmanager, prometheus
from tests.support.daemon import eventually
from tests.support.logs import LATENT, OBSERVED, config_for, make_log, step
from tests.support.tokens import TOKENS, bearer, export_tokens

SHIPPED = ROOT / "deploy/prometheus"
CHOICES = {"job": "fairwatch", "model": "m", "attribute": "group", "__rate_interval": "1m", "__range": "1h"}


def routing(folder, slack, pager):
    config = yaml.safe_load((SHIPPED / "alertmanager.yml").read_text())
    config["route"] |= {"group_wait": "0s", "group_interval": "1s"}
    (folder / "slack_url").write_text(slack.url)
    [receiver] = config["receivers"]
    receiver["slack_configs"][0]["api_url_file"] = str(folder / "slack_url")
    receiver["webhook_configs"] = [{"url": pager.url}]
    return config


def scraping(folder, running, manager):
    config = yaml.safe_load((SHIPPED / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(SHIPPED / name) for name in config["rule_files"]]
    config["alerting"]["alertmanagers"][0]["static_configs"][0]["targets"] = [manager.base_url.netloc.decode()]
    (folder / "read_token").write_text(TOKENS["read"])
    [job] = config["scrape_configs"]
    job["authorization"]["credentials_file"] = str(folder / "read_token")
    job["static_configs"][0]["targets"] = [f"127.0.0.1:{running.port}"]
    return config


def silent_queries(board, server):
    """The variables, annotations and panels of a dashboard that return nothing."""
    values, silent = dict(CHOICES), []

    def ask(expr, instant=False):
        span = {} if instant else {"start": time.time() - 60, "end": time.time(), "step": 1}
        query = {"query": Template(expr).substitute(values)} | span
        answer = server.get("/api/v1/query" if instant else "/api/v1/query_range", params=query).json()
        assert answer["status"] == "success", (expr, answer)
        return answer["data"]["result"]

    for variable in board["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            chosen = values.setdefault(variable["name"], variable.get("current", {}).get("value"))
            if chosen not in {item["metric"][label] for item in ask(series)}:
                silent.append(variable["query"])
    targets = [target for panel in board["panels"] for target in panel.get("targets", [])]
    assert targets
    queries = [*board["annotations"]["list"], *targets]
    return silent + [query["expr"] for query in queries if not ask(query["expr"], query.get("instant"))]


def test_a_page_arrives_once_with_working_links_and_every_dashboard_query_has_data(daemon, tmp_path, monkeypatch):
    export_tokens(monkeypatch)
    reader = bearer("read")
    kafka = confluent_kafka.Producer({"test.mock.num.brokers": 1})
    [broker] = kafka.list_topics("rows", timeout=60).brokers.values()
    settings = {
        "baseline": {"first": "1h"},
        "columns": {"version": "version"},
        "intersections": [],
        "retrain": {"schedule": "0 3 1 1 *"},
        "sources": [{"kafka": {"brokers": f"{broker.host}:{broker.port}", "topic": "rows"}}],
    }
    log = make_log(20_000, step(20_000, 14_000, 0.02, 0.3)).with_columns(version=pl.lit("v1"))
    with (
        Hook() as slack,
        Hook() as pager,
        Hook() as direct,
        alertmanager(tmp_path, routing(tmp_path, slack, pager)) as manager,
    ):
        notify = {"snapshot_wait": "2m", "webhooks": {"direct": {"url": direct.url}}}
        attributes = OBSERVED | {"segment": {"infer": LATENT["segment"]["infer"] | {"groups": 2}}}
        running = daemon(config_for(attributes, **settings) | {"notify": notify})
        running.http.headers.update(bearer("write"))
        with prometheus(tmp_path, scraping(tmp_path, running, manager)) as server:
            running.post(log).raise_for_status()
            running.post('{"id": "faulty", "score": "high"}')
            running.post(log.select("id", "label").head(5), "labels").raise_for_status()
            running.post("not an event", "events")

            def pages():
                alerts = [alert for body in pager.taken for alert in body["alerts"]]
                return [alert for alert in alerts if alert["labels"].get("attribute") == "group"]

            [page] = eventually(pages, 150)
            notes = page["annotations"]
            assert page["labels"].items() >= {"alertname": "FairnessPage", "model": "m", "severity": "page"}.items()
            snapshot = httpx.get(notes["snapshot_url"].replace("/models/", "/v1/models/"), headers=reader).json()
            assert (snapshot["attribute"], snapshot["headline"]) == ("group", notes["description"])
            opened = httpx.get(notes["snapshot_url"], headers=reader).raise_for_status()
            assert snapshot["headline"] in html.unescape(opened.text)
            assert 'id="fairnesspage"' in httpx.get(notes["runbook_url"], headers=reader).text
            eventually(lambda: notes["snapshot_url"] in [body["attachments"][0]["title_link"] for body in slack.taken])

            boards = [json.loads(path.read_text()) for path in (ROOT / "grafana/dashboards").iterdir()]
            assert len(boards) == 3
            deadline = time.monotonic() + 60
            while silent := [query for board in boards for query in silent_queries(board, server)]:
                assert time.monotonic() < deadline, silent
                time.sleep(1)

            def holds(query):
                return server.get("/api/v1/query", params={"query": query}).json()["data"]["result"]

            running.kill()
            eventually(lambda: holds("max_over_time(up[3s]) == 0"))
            running.start()
            eventually(lambda: holds("min_over_time(up[3s]) == 1"))
            [alert] = holds('changes(ALERTS_FOR_STATE{alertname="FairnessPage", attribute="group"}[10m])')
            assert alert["value"][1] == "0"
            assert [alert["status"] for alert in pages()] == ["firing"]
