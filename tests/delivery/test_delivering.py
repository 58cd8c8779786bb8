from tests.support.alerting import Hook, alertmanager
from tests.support.daemon import eventually
from tests.support.logs import config_for, make_log, step

WAIVER = {"attribute": "group", "until": "2100-01-01", "reason": "known"}


def test_a_page_outlasts_an_outage_and_a_kill_and_is_sent_once(daemon, tmp_path, monkeypatch):
    routing = {"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]}
    with Hook() as pager, Hook() as chat, alertmanager(tmp_path, routing) as manager:
        (tmp_path / "pager-url").write_text(f"{pager.url}/SECRET\n")
        monkeypatch.setenv("CHAT_URL", f"{chat.url}/SECRET")
        notify = {
            "webhooks": {"pager": {"url_file": "pager-url"}, "chat": {"url_env": "CHAT_URL", "warnings": True}},
            "alertmanagers": {"main": {"url": str(manager.base_url)}},
            "snapshot_wait": "2m",
        }

        def paging():
            return manager.get("/api/v2/alerts", params={"filter": 'severity="page"'}).json()

        def settled():
            return eventually(lambda: not any(sample.value for sample in running.series("fairwatch_delivery_queued")))

        pager.status = 503
        running = daemon(config_for(baseline={"first": "1h"}) | {"notify": notify})
        running.post(make_log(20_000, step(20_000, 14_000, 0.02, 0.3)))
        eventually(lambda: len(pager.refused) >= 2, 150)
        [held] = eventually(paging)
        eventually(lambda: {body["severity"] for body in chat.taken} == {"page", "warning"})
        eventually(lambda: running.series("fairwatch_deliveries_total", receiver="chat", outcome="sent")[0].value == 2)
        assert running.series("fairwatch_delivery_failing", receiver="pager")[0].value == 1

        running.kill()
        pager.status = 200
        running.start()
        [page] = eventually(lambda: pager.taken)
        assert page["id"] == pager.refused[0]["id"]
        snapshot = running.http.get(page["url"].replace("/models/", "/v1/models/")).json()
        assert page["headline"] == held["annotations"]["description"] == snapshot["headline"]
        assert snapshot["headline"] in page["text"]
        assert running.http.get(page["url"]).is_success
        assert 'id="fairnesspage"' in running.http.get(page["runbook_url"]).text

        assert running.stop() == 0
        running.start()
        renewed = eventually(lambda: [alert for alert in paging() if alert["endsAt"] > held["endsAt"]])
        assert [alert["startsAt"] for alert in renewed] == [held["startsAt"]]
        assert running.http.post("/v1/models/m/waivers", json=WAIVER).is_success
        eventually(lambda: len(pager.taken) > 1 and len(chat.taken) > 3 and not paging())
        settled()
        assert [body["status"] for body in pager.taken] == ["firing", "resolved"]
        assert [body["status"] for body in chat.taken] == ["firing", "firing", "resolved", "resolved"]
        shown = running.log_path.read_text() + running.http.get("/metrics").text
        assert "HTTP 503" in shown
        assert "SECRET" not in shown
