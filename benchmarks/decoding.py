"""CPU time to read and decode a row, beside polars' own parsing of the same bytes.

python -m benchmarks.decoding
"""

import argparse
import io
import tempfile
import time

import numpy as np
import polars as pl

from fairwatch.config.load import load_config
from fairwatch.decode.columns import Wanted
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.streams import read_stream

MODEL = load_config({"models": {"m": {"attributes": {"sex": {"column": "sex"}}}}}).models["m"]


def make_rows(count):
    random = np.random.default_rng(0)
    times = pl.Series(1_767_225_600_000 + 37 * np.arange(count)).cast(pl.Datetime("ms"))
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


def cpu_microseconds(work, calls=1):
    """The least of five tries, over all threads."""
    tries = []
    for _ in range(5):
        start = time.process_time()
        for _ in range(calls):
            work()
        tries.append((time.process_time() - start) * 1e6 / calls)
    return min(tries)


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
            f"{cpu_microseconds(work) / rows.height:.2f}" if parse or place else "" for place, work in enumerate(works)
        ]
    alone = cpu_microseconds(lambda: decode(io.BytesIO(one)), 100)
    print(f"| {name} | {len(data) // rows.height} | {' | '.join(costs)} | {alone:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=140_000)
    rows = make_rows(parser.parse_args().rows)
    gappy = rows.with_columns(income=pl.when(pl.col("age") > 18).then("income"))
    print("| Log | Bytes a row | Polars alone, µs | Read, µs | Read and decoded, µs | A body of one row, µs |")
    print("| --- | --- | --- | --- | --- | --- |")
    measure("JSON Lines", rows, pl.DataFrame.write_ndjson, pl.read_ndjson)
    measure("CSV", rows, pl.DataFrame.write_csv, pl.read_csv)
    measure("CSV, decimal commas", rows, lambda part: part.write_csv(separator=";", decimal_comma=True), None)
    measure("JSON Lines, NaN in 1 row of 72", gappy, lambda part: part.write_ndjson().replace("null", "NaN"), None)


if __name__ == "__main__":
    main()
