"""Feeds damaged logs and configs to the parsers, and checks what must hold for any input.

python -m benchmarks.fuzz --seconds 30    # CPU time for each parser
python -m benchmarks.fuzz --only delimited --first-seed 1234 --cases 1    # one finding again
"""

import argparse
import csv
import gzip
import io
import json
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path
from random import Random
from unittest.mock import patch

import polars as pl

from benchmarks.markdown import print_table
from fairwatch.common.errors import ConfigError, InputError
from fairwatch.config.load import load_config
from fairwatch.decode import streams
from fairwatch.decode.batch import DECISION, LABEL, LINE, SCORE, Batch
from fairwatch.decode.columns import Wanted
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.logs import decode_log
from fairwatch.decode.tally import Tally
from fairwatch.draft.config import draft_config

CONFIG = b"""\
listen: 127.0.0.1:9747
models:
  m:
    sources: [{file: logs/*.jsonl}]
    columns: {id: id, version: version}
    positive_label: ">50K"
    negative_label: "<=50K"
    features: []
    windows: [1h, 7d]
    attributes:
      group: &observed {column: group}
      same: {<<: *observed}
      band: {column: person.age, bins: [25, 45.5]}
      segment:
        infer: {numeric: [income], categorical: [job]}
"""
ODD_VALUES = [
    *(None, True, False, 0, -1, 7, 1.0, 1e5, 1e-7, 1e22, 2**53 + 1, 2**64 + 1, 10**45, float("nan"), float("inf")),
    *("", " ", "007", "1e5", "01", "True", "NA", "null", "0.5", " 0.5", "12%", "é", "😀", 'a"b', "a,b", 'x":1', "a\nb"),
    *("2026-02-30T00:00:00Z", "2026-01-01", "1 Jan 2026", "01/02/2026", 20260101, 1767225600123, "^a$", "*"),
    *([], [1, "x"], [{"a": 1}], {"a": 1}, {"age": 3}, {"a": {"b": None}}),
]
ODD_KEYS = ["Group", "SCORE", "decision", "version", "person", "person.age", "late", "", "@line", "@id", "^a$", "*"]
SPLINTERS = [
    *(bytes([byte]) for byte in b'"\n\r,;\t {}[]:\\\x00\xff-.e0&*!|>#%~'),
    *(b'""', b"\r\n", b"\n\n", b"\xef\xbb\xbf", b"null", b"NaN", b"[" * 2000, b"9" * 30, b"!!int ", b"2026-13-01"),
]


def rows_of(random, odd=0.02):
    rows = []
    for index in range(random.choice([1, 5, 70, 70, 150])):
        row = {
            "id": index,
            "time": f"2026-01-01T00:{index % 60:02}:00Z",
            "score": round(random.random(), 4),
            "label": random.choice([">50K", "<=50K"]),
            "group": random.choice(["a", "b"]),
            "person": {"age": random.randrange(18, 80)},
            "income": round(random.gauss(50, 10), 2),
            "job": random.choice(["nurse", "cook, head"]),
        }
        while random.random() < odd:
            row[random.choice([*row, *ODD_KEYS])] = random.choice(ODD_VALUES)
        rows.append(row)
    return rows


def damaged(random, data, start=0):
    for _ in range(random.choice([0, 1, 1, 2, 5])):
        at = random.randint(min(start, len(data)), len(data))
        patch_ = random.choice([random.choice(SPLINTERS), random.randbytes(1), b"", data[at // 2 : at // 2 + 20]])
        data = data[:at] + patch_ + data[at + random.choice([0, 0, 1, 1, 4, 30]) :]
    return data


def as_json_lines(random, rows):
    separators = random.choice([(",", ":"), (", ", ": "), (" , ", " : ")])
    return "".join(json.dumps(row, separators=separators) + "\n" for row in rows).encode()


def as_csv(random, rows):
    out, names = io.StringIO(), ["id", "time", "score", "label", "group", "person.age", "income", "job"]
    quoting, ending = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), random.choice(["\n", "\r\n"])
    writer = csv.writer(out, delimiter=random.choice(",;\t|"), quoting=quoting, lineterminator=ending)
    writer.writerows([names, *([row.get(name, len(row)) for name in names] for row in rows)])
    return out.getvalue().encode()


def loaded(text):
    with tempfile.NamedTemporaryFile(suffix=".yaml") as file:
        Path(file.name).write_bytes(text)
        return load_config(file.name)


MODEL = loaded(CONFIG).models["m"]


def decoded(data, chunk_bytes=streams.CHUNK_BYTES, model=MODEL):
    """The usable rows by line, and the rejected lines."""
    decoder, rows, rejected = Decoder.for_model(model), {}, []
    with patch.object(streams, "CHUNK_BYTES", chunk_bytes):
        for raw, _ in streams.read_stream(io.BytesIO(data), Wanted.by(model)):
            batch = decoder.decode(raw, "predictions")
            rejected += batch.rejected_lines.tolist()
            for row in batch.frame.iter_rows(named=True):
                assert row[LINE] not in rows
                assert 0 <= row[SCORE] <= 1 if row.get(SCORE) is not None else row[DECISION] in (0, 1)
                assert row.get(LABEL) in (0, 1, None)
                rows[row[LINE]] = {name: value for name, value in row.items() if value is not None}
    assert len({*rejected, *rows}) == len(rejected) + len(rows), "a line was counted twice"
    return rows, sorted(rejected)


def same_however_cut(random, data):
    """Small chunks are read by Python and large ones by polars, so this also checks each against the other."""
    whole, cut = decoded(data), decoded(data, random.randrange(500, 4000))
    assert whole[1] == cut[1], f"rejected {whole[1]} when whole, and {cut[1]} when cut"
    for line, row in whole[0].items():
        assert row == cut[0].get(line), f"{row} when whole, and {cut[0].get(line)} when cut"
    assert len(whole[0]) == len(cut[0])
    return whole


def json_lines(random):
    clean = as_json_lines(random, rows_of(random, random.choice([0, 0.02, 0.3])))
    data = damaged(random, clean, clean.index(b"\n") + 1)
    rows, rejected = same_however_cut(random, data)
    lines = dict(enumerate(data.split(b"\n"), 1))
    assert {*rows, *rejected} == {number for number, line in lines.items() if line.strip()}, "a line vanished"
    assert_undamaged_rows_survive(clean, data, rows)


def delimited(random):
    clean = as_csv(random, rows_of(random, random.choice([0, 0.02, 0.3])))
    data = damaged(random, clean, clean.index(b"\n") + 1)
    rows, _ = same_however_cut(random, data)
    # Two stray quotes may enclose the lines between them, as CSV allows.
    if sum(line.count(b'"') % 2 for line in data.split(b"\n")) < 2:
        assert_undamaged_rows_survive(clean, data, rows)


def assert_undamaged_rows_survive(clean, data, rows):
    lines = clean.split(b"\n")
    expected = {lines[number - 1]: row for number, row in decoded(clean)[0].items()}
    for number, line in enumerate(data.split(b"\n"), 1):
        if line in expected and line.count(b'"') % 2 == 0:
            assert rows.get(number) == expected[line] | {LINE: number}, f"line {number} suffered for another"


def any_text(random):
    """Damage anywhere, the header included, and features of any name and type."""
    rows = rows_of(random, 0.3)
    data = random.choice([as_csv(random, rows), as_json_lines(random, rows), json.dumps(rows, indent=1).encode()])
    data = damaged(random, data[:150]) + data[150:]
    decoded(data, model=MODEL.model_copy(update={"features": None, "negative_label": None}))


def binary(random):
    out, frame = io.BytesIO(), pl.DataFrame(rows_of(random, 0))
    kind = random.choice(["write_parquet", "write_ipc", "write_ipc_stream", "gzip"])
    if kind == "gzip":
        out.write(gzip.compress(frame.write_ndjson().encode(), mtime=0))
    else:
        getattr(frame, kind)(out, compression=random.choice(["uncompressed", "zstd", "lz4"]))
    data = bytearray(out.getvalue())
    assert len(decoded(bytes(data))[0]) == frame.height
    for _ in range(random.choice([1, 2, 8])):
        data[random.randrange(len(data))] = random.choice([0, 255, random.randrange(256)])
    decoded(bytes(data))


def objects(random):
    """Python's rows read as their JSON does."""
    rows = rows_of(random, 0.3)
    frames = decode_log(rows, Decoder.for_model(MODEL), "predictions", Tally())
    read = Batch.joined([Batch(frame) for frame in frames]).frame.iter_rows(named=True)
    filled = {row[LINE]: {name: value for name, value in row.items() if value is not None} for row in read}
    assert filled == decoded(as_json_lines(random, rows))[0]


def config(random):
    loaded(damaged(random, CONFIG))


def draft(random):
    """Whatever `init` prints must load, and must read its log."""
    rows = rows_of(random, 0.1)
    data = random.choice([as_csv, as_json_lines])(random, rows)
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(damaged(random, data[:80]) + data[80:])
        text, _ = draft_config(Path(file.name), "m", [])
        try:
            assert decoded(Path(file.name).read_bytes(), model=loaded(text.encode()).models["m"])[0]
        except (ConfigError, InputError) as error:
            raise AssertionError(f"the draft does not run: {error}") from None


TARGETS = {target.__name__: target for target in (json_lines, delimited, any_text, binary, objects, config, draft)}


def run_case(name, seed):
    """`read` or `refused`; any other outcome raises."""
    try:
        TARGETS[name](Random(seed))
    except (InputError, ConfigError):
        if name in ("json_lines", "delimited"):
            raise
        return "refused"
    return "read"


def run_cases(name, seeds, seconds, findings):
    """A row of the table. The first failure at each place is added to `findings`."""
    outcomes, deadline = Counter(), time.process_time() + seconds
    for seed in seeds:
        if time.process_time() > deadline:
            break
        try:
            outcomes[run_case(name, seed)] += 1
        except (Exception, pl.exceptions.PanicException) as error:
            outcomes["failed"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            findings.setdefault(f"{name}, {Path(place.filename).name}:{place.lineno}", f"seed {seed}: {error!r}")
    return name, outcomes.total(), outcomes["read"], outcomes["refused"], outcomes["failed"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--cases", type=int, default=10**6)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", choices=TARGETS, action="append")
    options, findings = parser.parse_args(), {}
    seeds = range(options.first_seed, options.first_seed + options.cases)
    rows = (run_cases(name, seeds, options.seconds, findings) for name in options.only or TARGETS)
    print_table(["Parser", "Cases", "Read", "Refused with a message", "Failed"], rows)
    for place, finding in findings.items():
        print(f"- {place}, {finding[:600]}")
    raise SystemExit(bool(findings))


if __name__ == "__main__":
    main()
