"""The latency that the proxy adds. Calls go in turn to a server that answers at once, and through the proxy."""

import argparse
import asyncio
import socket
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import uvloop

from benchmarks.markdown import print_table
from tests.support.daemon import RunningDaemon, free_port
from tests.support.events import encoded
from tests.support.logs import config_for
from tests.support.proxy import running_proxy
from tests.support.servers import running

BODY = encoded({"instances": [{f"x{index}": index + 0.1234 for index in range(10)} | {"group": "a"}]})
REQUEST = b"POST /predict HTTP/1.1\r\nHost: model\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
RESPONSE = b'HTTP/1.1 200 OK\r\nContent-Length: 23\r\n\r\n{"predictions": [0.81]}'


async def serve(port):
    async def answer(reader, writer):
        try:
            while await reader.readexactly(len(REQUEST)):
                writer.write(RESPONSE)
        except asyncio.IncompleteReadError:
            writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", port)
    print("ready", flush=True)
    await server.serve_forever()


def latencies(ports, calls, rate, keep_alive):
    """Milliseconds, with a column for each port."""
    times, connections, due = np.zeros((calls, len(ports))), {}, time.perf_counter()
    for call, side in np.ndindex(times.shape):
        due += 1 / rate / len(ports)
        time.sleep(max(due - time.perf_counter(), 0))
        began = time.perf_counter()
        if side not in connections:
            connections[side] = socket.create_connection(("127.0.0.1", ports[side]))
        connections[side].sendall(REQUEST)
        assert connections[side].recv(len(RESPONSE), socket.MSG_WAITALL) == RESPONSE
        times[call, side] = (time.perf_counter() - began) * 1e3
        if not keep_alive:
            connections.pop(side).close()
    for connection in connections.values():
        connection.close()
    return times


def results(folder, calls, rate):
    port, log, daemon = free_port(), folder / "server.log", RunningDaemon(folder, config_for())
    with ExitStack() as stack:
        command = [sys.executable, "-m", "benchmarks.proxy", "--serve", str(port)]
        stack.enter_context(running(command, log, log.read_text))
        stack.callback(daemon.start().kill)
        proxy, sent = stack.enter_context(running_proxy(folder, port, daemon.url)), 0
        for keep_alive, up in ((True, True), (False, True), (True, False)):
            if not up:
                daemon.stop()
            direct, proxied = np.quantile(latencies([port, proxy.port], calls, rate, keep_alive), [0.5, 0.99], 0).T
            if up:
                daemon.report_with(accepted=(sent := sent + calls))
            figures = (f"{figure:.2f}" for figure in (*direct, *(proxied - direct)))
            yield ["kept alive" if keep_alive else "new for each call", "up" if up else "down", *figures]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20, help="for each row")
    parser.add_argument("--rate", type=int, default=200, help="calls a second through the proxy")
    parser.add_argument("--serve", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        uvloop.run(serve(options.serve))
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["Connection", "Daemon", "Direct, median ms", "p99", "Added, median ms", "p99"],
            results(Path(folder), options.seconds * options.rate, options.rate),
        )


if __name__ == "__main__":
    main()
