"""Feeds damaged events, captures and HTTP to their readers. None may crash one, or spoil the good call beside it.

python -m benchmarks.fuzz_events --cases 3000
python -m benchmarks.fuzz_events --only events --first-seed 1234 --cases 1    # one finding again
"""

import argparse
import gzip
import json
import time
import traceback
from random import Random
from types import SimpleNamespace

from benchmarks.markdown import print_table
from fairwatch.decode.jsonl import read_objects
from fairwatch.proxy.watch import Watch
from fairwatch.retrain.features import find_column
from tests.support import events
from tests.support.events import Sink, capture, encoded, envelope, ground_truth, kserve_headers, seldon_headers

REQUESTS = list(events.requests_for({"age": [41.5, 23], "sex": [0, 1]}).values())
RESPONSES = list(events.responses_for([0.25, 0.75]).values())
FEEDBACK = {"truth": {"data": {"names": ["a", "b"], "ndarray": [[0, 1], [1, 0]]}}, "request": REQUESTS[0]}
ODD = [
    *(None, True, 0, -1, 1, 2, 0.5, 10**30, -(2**63), 10**400, 1e308, float("nan"), float("inf")),
    *("", "\ud800", "\0", "²", "BYTES", "FP16", "pd", "base64", "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59Z"),
    *([], {}, [[]], [{}], [[], []], [0, 0], [-1, 2], [None], ["a", "a"], {"binary_data_size": 8}),
    *({"content_type": "base64"}, json.loads("[" * 300 + "]" * 300), json.loads('{"a":' * 300 + "1" + "}" * 300)),
]
KEYS = ["", "*", "^.*$", "@line", "@id", "\ud800", "AGE", "Id", "id", "score", "Time", "label", "data", "request.score"]
SETTINGS = [
    {},
    {"payload": {}},
    {"payload": {"id": "id", "id_header": "x", "features": "instances"}, "columns": {"version": "version"}},
    {"payload": {"score": "predictions.*.1", "classes": [1, 0]}, "features": ["age"]},
    {"task": "regression"},
]
GOOD_REQUEST, GOOD_RESPONSE = {"id": "good", "instances": [{"age": 5, "sex": "F"}]}, {"predictions": [[0.5, 0.5]]}
HTTP = [
    b"POST /p HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}",
    b"POST /p HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: h2\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n",
    b"HEAD / HTTP/1.1\r\n\r\n",
    b"CONNECT a:1 HTTP/1.1\r\n\r\n",
    b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n1",
    b"HTTP/1.1 100 Continue\r\n\r\n",
    b"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n",
    b"HTTP/1.0 200 OK\r\n\r\n1",
]


def damaged(value, random):
    """A copy with one part replaced, removed or added."""
    if isinstance(value, bytes):
        at = random.randrange(len(value) + 1)
        return value[:at] + random.randbytes(random.choice([0, 1])) + value[at + random.choice([0, 1, 9]) :]
    if not isinstance(value, list | dict) or not value or random.random() < 0.05:
        return random.choice(ODD)
    copy, roll = value.copy(), random.random()
    key = random.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if roll < 0.1:
        del copy[key]
    elif roll < 0.3 and isinstance(copy, dict):
        copy[random.choice(KEYS)] = random.choice([copy[key], *random.sample(ODD, 2)])
    else:
        copy[key] = damaged(copy[key], random)
    return copy


def body(choices, random):
    value = random.choice(choices)
    for _ in range(random.choice([0, 1, 1, 3])):
        value = damaged(value, random)
    data = gzip.compress(encoded(value), mtime=0) if random.random() < 0.05 else encoded(value)
    return damaged(data, random) if random.random() < 0.1 else data


def fuzz_events(random):
    sink = Sink(**random.choice(SETTINGS))
    for call in map(str, range(40)):
        headers = random.choice([kserve_headers, seldon_headers])
        sent = [
            (headers("request", call), body(REQUESTS, random)),
            (headers("response", call), body(RESPONSES, random)),
        ]
        for own, data in [*sent, (seldon_headers("feedback", call), body([FEEDBACK], random))]:
            if random.random() < 0.1:
                sink.send({"content-type": "application/cloudevents+json"}, damaged(envelope(own, data), random))
            else:
                sink.send(own, data)
    check(sink.call(GOOD_REQUEST, GOOD_RESPONSE).rows())
    assert "reader_error" not in sink.dropped, "the reader raised; its trace is in the log above"


def fuzz_sagemaker(random):
    decoder = Sink(**random.choice(SETTINGS)).decoder
    records = [
        capture(
            body([*REQUESTS, *[b'41,"F"\n23,M\n'] * 9], random),
            body([*RESPONSES, *[b"0.2,0.8\n0.3,0.7"] * 5], random),
            encodings=("BASE64", "BASE64"),
        )
        for _ in range(40)
    ]
    records = [damaged(record, random) if random.random() < 0.2 else record for record in records]
    # Keys beside SageMaker's own would make a record a plain row, which other fuzzing covers.
    records = [{key: item[key] for key in item.keys() - KEYS} for item in records if isinstance(item, dict)]
    records.append(capture(GOOD_REQUEST, GOOD_RESPONSE, "good"))
    check(decoder.decode(read_objects(records, range(1, len(records) + 1)), "predictions").frame)
    labels = [ground_truth("c", body([b"0\n1", [0, 1]], random).decode("latin-1")) for _ in range(20)]
    decoder.decode(read_objects(labels, range(1, 21)), "labels")


def fuzz_http(random):
    for _ in range(40):
        watch = Watch(SimpleNamespace(copy=lambda *_: None, drop=lambda _: None), bool)
        for data in random.choices(HTTP, k=6):
            feed = watch.from_server if data.startswith(b"HTTP") else watch.from_caller
            feed(damaged(data, random) if random.random() < 0.3 else data)
        watch.server_closed()


def check(rows):
    assert rows.select("@id", "sex", "@score").row(-1) == ("good", "F", 0.5)
    # A feature keeps the first spelling that it came with, and is text if it is often words.
    assert float(find_column(rows, "age")[-1]) == 5


TARGETS = {"events": fuzz_events, "sagemaker": fuzz_sagemaker, "http": fuzz_http}


def findings(target, seeds):
    found = []
    for seed in seeds:
        try:
            TARGETS[target](Random(seed))
        except Exception:
            found.append(f"{target}, seed {seed}: {traceback.format_exc(-3)}")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=3000, help="of 40 calls each")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", choices=TARGETS)
    options = parser.parse_args()
    rows, everything = [], []
    for target in [options.only] if options.only else TARGETS:
        began = time.process_time()
        found = findings(target, range(options.first_seed, options.first_seed + options.cases))
        rows.append([target, f"{40 * options.cases:,}", f"{time.process_time() - began:.0f}", len(found)])
        everything += found
    print(*everything[:10], sep="\n")
    print_table(["Reader", "Calls", "CPU seconds", "Findings"], rows)
    raise SystemExit(bool(everything))


if __name__ == "__main__":
    main()
