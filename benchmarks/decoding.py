"""CPU time to read and decode a row, beside polars' own parsing of the same bytes.

python -m benchmarks.decoding
"""

import argparse
import io
import tempfile

import numpy as np
import polars as pl

from benchmarks.markdown import print_table
from benchmarks.meter import cpu_seconds
from benchmarks.workload import START
from fairwatch.config.load import load_config
from fairwatch.decode.columns import Wanted
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.streams import read_stream

MODEL = load_config({"models": {"m": {"attributes": {"sex": {"column": "sex"}}}}}).models["m"]
CALLS = 100


def make_people(count):
    random = np.random.default_rng(0)
    times = pl.Series(1000 * START + 37 * np.arange(count)).cast(pl.Datetime("ms"))
    return pl.DataFrame(
        {
            "id": [f"request-{index:012}" for index in range(count)],
            "time": times.dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"),
            "score": random.random(count).round(6),
            "label": random.integers(0, 2, count),
            "sex": random.choice(["Female", "Male"], count),
            "region": random.choice(["north-east", "south-west"], count),
            "age": random.integers(18, 90, count),
            "income": random.normal(50_000, 10_000, count).round(2),
            "hours_per_week": random.integers(1, 60, count),
            "occupation": random.choice(["Prof-specialty", "Sales"], count),
        }
    )


def measure(name, rows, write, parse):
    decoder, wanted = Decoder.for_model(MODEL), Wanted.by(MODEL)
    data, one = write(rows).encode(), write(rows[:1]).encode()

    def decode(stream):
        return sum(decoder.decode(raw, "predictions").frame.height for raw, _ in read_stream(stream, wanted))

    with tempfile.TemporaryFile() as file:
        file.write(data)
        assert decode(file) == rows.height
        works = lambda: parse(data), lambda: list(read_stream(file, wanted)), lambda: decode(file)
        costs = [
            f"{1e6 * cpu_seconds(work, 5) / rows.height:.2f}" if parse or place else ""
            for place, work in enumerate(works)
        ]
    alone = 1e6 * cpu_seconds(lambda: [decode(io.BytesIO(one)) for _ in range(CALLS)], 5) / CALLS
    return name, len(data) // rows.height, *costs, f"{alone:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=140_000)
    rows = make_people(parser.parse_args().rows)
    gappy = rows.with_columns(income=pl.when(pl.col("age") > 18).then("income"))
    cases = [
        ("JSON Lines", rows, pl.DataFrame.write_ndjson, pl.read_ndjson),
        ("JSON Lines, `NaN` in 1 row of 72", gappy, lambda part: part.write_ndjson().replace("null", "NaN"), None),
        ("a JSON array", rows, pl.DataFrame.write_json, pl.read_json),
        ("CSV", rows, pl.DataFrame.write_csv, pl.read_csv),
        ("CSV, decimal commas", rows, lambda part: part.write_csv(separator=";", decimal_comma=True), None),
    ]
    print_table(
        ["Log", "Bytes a row", "Polars alone, µs", "Read, µs", "Read and decoded, µs", "A body of one row, µs"],
        (measure(*case) for case in cases),
    )


if __name__ == "__main__":
    main()
