"""KServe's Python server behind the proxy: fairwatch's gaps beside those computed from the server's answers.

python3 -m venv .rigs/kserve && .rigs/kserve/bin/pip install 'kserve==0.21.*' scikit-learn
python -m benchmarks.kserve_server
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.markdown import print_table
from tests.support.daemon import RunningDaemon, free_port
from tests.support.proxy import SERVED, TRAIN, gaps_both_ways, running_proxy
from tests.support.servers import server

SERVE = """
import os, kserve, uvicorn
from kserve import InferOutput, InferResponse

class Loopback(uvicorn.Config):  # KServe always asks for 0.0.0.0
    def __init__(self, app, **settings):
        super().__init__(app, **settings | {"host": "127.0.0.1"})

class Served(kserve.Model):
    def predict(self, payload, headers=None):
        scores = model.predict_proba(payload.inputs[0].as_numpy())
        output = InferOutput("predict_proba", list(scores.shape), "FP64", data=scores.ravel().tolist())
        return InferResponse(payload.id, self.name, [output])

uvicorn.Config, served = Loopback, Served("m")
served.ready = True
kserve.ModelServer(http_port=int(os.environ["PORT"]), enable_grpc=False).start([served])
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--python", type=Path, default=Path(".rigs/kserve/bin/python"), help="one that has kserve")
    command = [parser.parse_args().python.absolute(), "-c", TRAIN + SERVE]
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        daemon, url = RunningDaemon(folder, {"models": {"m": SERVED}}), f"http://127.0.0.1:{port}"
        with (
            closing(daemon),
            running_proxy(folder, port, daemon.start().url) as proxy,
            server(command, folder, url, "/v2/models/m/ready", env={"PORT": str(port)}),
        ):
            gaps = gaps_both_ways(daemon, proxy.url, url)
    rows = ([metric, f"{measured:.6f}", f"{direct:.6f}"] for metric, (measured, direct) in gaps.items())
    print_table(["Gap", "fairwatch", "Computed directly"], rows)
    raise SystemExit(any(abs(measured - direct) > 1e-6 for measured, direct in gaps.values()))


if __name__ == "__main__":
    main()
