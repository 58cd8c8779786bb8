"""The real proxy, and a real model behind it."""

from contextlib import contextmanager

import httpx
import numpy as np

from tests.support.daemon import COMMAND, free_port
from tests.support.events import tensor
from tests.support.logs import gap_of
from tests.support.servers import running

# Run by the model server's own Python, whose scikit-learn must be the one that saved the model.
TRAIN = """
import joblib, numpy as np
from sklearn.linear_model import LogisticRegression
random = np.random.default_rng(0)
x = np.c_[random.normal(size=2000), random.integers(2, size=2000)]
model = LogisticRegression().fit(x, x @ [1.5, 0.8] + random.logistic(size=2000) > 0.4)
model.classes_ = model.classes_.astype(int)
joblib.dump(model, "model.joblib")
"""
SERVED = {"attributes": {"group": {"column": "group"}}, "payload": {"names": ["income", "group"]}}


@contextmanager
def running_proxy(folder, upstream_port, daemon_url, *more, **options):
    port = free_port()
    log = folder / f"proxy-{port}.log"
    addresses = ["--listen", f"127.0.0.1:{port}", "--upstream", f"127.0.0.1:{upstream_port}", "--daemon", daemon_url]
    command = [*COMMAND, "proxy", "--model", "m", *addresses, *more]
    with running(command, log, lambda: '"ready"' in log.read_text(), **options) as process:
        process.port, process.url, process.log = port, f"http://127.0.0.1:{port}", log
        yield process


def gaps_both_ways(daemon, proxy_url, server_url, calls=40, size=25):
    """Sends v2 calls through the proxy, then their labels. Each gap as fairwatch has it, and from the answers."""
    random = np.random.default_rng(1)
    x = np.c_[random.normal(size=calls * size), random.integers(2, size=calls * size)]
    labels, scores = x @ [1.5, 0.3] + random.logistic(size=len(x)) > 0, []
    with httpx.Client(trust_env=False, timeout=60) as http:
        for call, rows in enumerate(np.split(x, calls)):
            inputs = [tensor("x", rows.ravel().tolist(), list(rows.shape))]
            body = {"id": f"call-{call}", "inputs": inputs, "outputs": [{"name": "predict_proba"}]}
            proxied, direct = (http.post(f"{url}/v2/models/m/infer", json=body) for url in (proxy_url, server_url))
            assert (proxied.status_code, proxied.content) == (200, direct.content), proxied.text
            scores += direct.json()["outputs"][0]["data"][1::2]
    daemon.post(
        "id,label\n" + "".join(f"call-{i // size}:{i % size},{y:d}\n" for i, y in enumerate(labels.tolist())), "labels"
    )
    report, approved = daemon.report_with(accepted=len(x), labelled=len(x), rejected=0), np.array(scores) >= 0.5
    among = {"demographic_parity": True, "tpr": labels, "fpr": ~labels}
    return {
        metric: (gap_of(report, metric)["value"], np.ptp([approved[rows & (x[:, 1] == g)].mean() for g in (0, 1)]))
        for metric, rows in among.items()
    }
