"""A Spark batch on two executors, beside one process on the same Parquet files. It needs the `spark` extra."""

import tempfile
import time
from pathlib import Path

import fairwatch
import fairwatch.spark
from benchmarks.markdown import print_table
from benchmarks.workload import make_model, make_rows
from tests.support.spark import two_executors

CONFIG = {"models": {"m": make_model()}}


def timings(spark, folder, rows):
    files = [folder / f"{rows}-{part}.parquet" for part in range(4)]
    for file, part in zip(files, make_rows(rows).iter_slices(rows // 4), strict=True):
        part.write_parquet(file)
    for report, log in ((fairwatch.spark.report, spark.read.parquet(*map(str, files))), (fairwatch.report, files)):
        began = time.perf_counter()
        assert report(CONFIG, log)["models"]["m"]["rows"]["accepted"] == rows
        yield f"{time.perf_counter() - began:.1f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, two_executors(Path(name)) as session:
        list(timings(session, Path(name), 20_000))  # starts the executors' Python
        results = ([f"{rows:,}", *timings(session, Path(name), rows)] for rows in (200_000, 2_000_000))
        print_table(["Rows", "Spark, seconds", "One process"], results)
