"""What alerts pass through: Prometheus, Alertmanager and a webhook receiver."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

from tests.support.daemon import free_port
from tests.support.programs import need
from tests.support.servers import server


class Hook(ThreadingHTTPServer):
    """Answers with `status`, and keeps the bodies that it took and those that it refused."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.status, self.taken, self.refused = f"http://127.0.0.1:{self.server_port}", 200, [], []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.status
        (self.server.taken if status == 200 else self.server.refused).append(body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


def alertmanager(folder, config):
    return _monitoring_server(
        "prometheus-alertmanager", folder, config, "--storage.path=am", "--cluster.listen-address="
    )


def prometheus(folder, config):
    return _monitoring_server("prometheus", folder, config, "--storage.tsdb.path=tsdb")


def _monitoring_server(program, folder, config, *options):
    address, path = f"127.0.0.1:{free_port()}", folder / f"{program}.yml"
    path.write_text(yaml.safe_dump(config))
    command = [need(program), f"--config.file={path}", f"--web.listen-address={address}", *options]
    return server(command, folder, f"http://{address}", "/-/ready")
