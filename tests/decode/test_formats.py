"""Files as people and programs write them, and the limits on them."""

import gzip
import io
import json

import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

from fairwatch.common.errors import InputError
from fairwatch.decode import limits, streams
from fairwatch.decode.columns import Wanted
from fairwatch.decode.limits import TooLargeError
from fairwatch.decode.streams import START, read_stream
from tests.support.decoding import decode, faults, json_lines, scored

ROWS = [{"id": f"r{index}", "score": index / 128, "group": "ab"[index % 2]} for index in range(100)]
FRAME = pl.DataFrame(ROWS)
CSV, JSONL = FRAME.write_csv(), json_lines(ROWS)


def written(write, frame=FRAME, **options):
    out = io.BytesIO()
    write(frame, out, **options)
    return out.getvalue()


def rows_of(batch):
    return batch.frame.select("@id", "@score", "group").rows()


ORDINARY = {
    "semicolons and decimal commas": FRAME.write_csv(separator=";", decimal_comma=True),
    "tabs": FRAME.write_csv(separator="\t"),
    "quotes": FRAME.write_csv(quote_style="always"),
    "spaces before quotes": FRAME.write_csv(quote_style="always").replace(",", ", "),
    "BOM and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "CR alone": CSV.replace("\n", "\r"),
    "header case and spaces": CSV.replace("id,score,group", " ID ,Score,GROUP "),
    "title rows": "Loans, March, all, branches\n\n" + CSV,
    "empty rows": CSV.replace("r5,", "\n,,\n , , \nr5,") + "\n\n",
    "unnamed column": CSV.replace("\n", ",\n"),
    "no last line break": CSV.rstrip(),
    "JSON Lines with blank lines": "\ufeff\n" + JSONL.replace("\n", "\r\n\r\n"),
    "JSON array": json.dumps(ROWS, indent=2),
    "gzip": gzip.compress(CSV.encode()),
    "Parquet": written(pl.DataFrame.write_parquet),
    "gzipped Parquet": gzip.compress(written(pl.DataFrame.write_parquet)),
    "Arrow file": written(pl.DataFrame.write_ipc, compression="zstd"),
    "Arrow stream": written(pl.DataFrame.write_ipc_stream, FRAME.cast({"group": pl.Categorical})),
}


@pytest.mark.parametrize("form", ORDINARY)
def test_ordinary_files_read_as_the_clean_one(form):
    batch = decode(ORDINARY[form])
    assert (rows_of(batch), batch.faults) == (FRAME.rows(), [])


@pytest.mark.parametrize("body", ['{\n "score": 0.5\n}', '{"id": 1,\n "score": 0.5}', '{"score": 0.5}'])
def test_one_json_object_is_a_row(body):
    assert decode(body).frame["@score"].to_list() == [0.5]


@pytest.mark.parametrize("bad", [b'x,"0.5,a', b"x,0.5", b"x,0.5,a,b", b"x,0.5,\xe9", b'x,"0.5"0,a'])
def test_a_bad_csv_row_costs_only_itself(bad):
    batch = decode(CSV.encode().replace(b"r50,", bad + b"\nr50,"))
    assert (rows_of(batch), batch.rejected_lines.tolist()) == (FRAME.rows(), [52])


@pytest.mark.parametrize("line", [1, 51])
@pytest.mark.parametrize("bad", ['{"id": "x", "sco', "[1, 2]", "{", "# note", '{"a":' * 3000, '{"score": {"a": 1}}'])
def test_a_bad_json_line_costs_only_itself(bad, line):
    batch = decode(json_lines(ROWS[: line - 1]) + bad + "\n" + json_lines(ROWS[line - 1 :]))
    assert (rows_of(batch), batch.rejected_lines.tolist()) == (FRAME.rows(), [line])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (CSV.encode("utf-16"), "UTF-16"),
        ("id,score,id\n1,0.5,1\n", "'id' twice"),
        (json.dumps(ROWS)[:-9], "not valid JSON"),
        (ORDINARY["gzip"][:-20], "gzip data is damaged"),
        (ORDINARY["Parquet"][:-20], "Parquet data is damaged"),
        (",".join(f"c{index}" for index in range(5001)) + "\n", "5,001 columns"),
    ],
    ids=range(6),
)
def test_an_unusable_file_is_refused_with_its_cause(body, cause):
    with pytest.raises(InputError, match=cause):
        decode(body)


@pytest.mark.parametrize("text", ['id,note\n1,"a\nb"\n2,"c ""d"""\n3,e\n', '{"id":1}\n{"id":2,"a":{}}\n{"id":3}\n'])
def test_a_growing_file_gives_each_row_once(text):
    data, position, ids = text.encode(), START, []
    for size in range(len(data) + 1):
        for batch, after in read_stream(io.BytesIO(data[:size]), Wanted(frozenset({"id"})), position, growing=True):
            assert not batch.faults
            ids += batch.frame["id"].to_list() if batch.frame.height else []
            position = after
    assert list(map(int, ids)) == [1, 2, 3]


@pytest.mark.parametrize(("length", "found"), [(1000, {}), (1001, {"line_too_long": [2]})])
def test_a_line_past_the_limit_is_skipped(monkeypatch, length, found):
    monkeypatch.setattr(streams, "MAX_LINE_BYTES", 1000)
    batch = decode('{"score":0}\n' + '{"score":1}'.ljust(length) + '\n{"score":0}\n')
    assert (faults(batch), batch.frame.height) == (found, 3 - len(found))


def test_rows_with_keys_of_their_own_are_kept_without_them():
    batch = decode(
        json_lines({"score": 0.5, **{f"k{row}-{key}": 1 for key in range(60)}} for row in range(100)), features=[]
    )
    assert batch.frame.height == 100
    assert list(faults(batch)) == ["too_many_columns"]


ZEROS = pl.DataFrame({"score": pl.repeat(0.0, 200_000, eager=True)})
REPEATS = pa.table({"note": pa.DictionaryArray.from_arrays([0] * 200, ["x" * 10_000])})
EXPANDING = {
    "gzip": lambda: gzip.compress(ZEROS.write_ndjson().encode(), 1),
    "Parquet": lambda: written(pl.DataFrame.write_parquet, ZEROS),
    "Parquet with repeated text": lambda: written(pa.parquet.write_table, REPEATS, store_schema=False),
    "Arrow with zstd": lambda: written(pl.DataFrame.write_ipc, ZEROS, compression="zstd"),
    "Arrow with lz4": lambda: written(pl.DataFrame.write_ipc_stream, ZEROS, compression="lz4"),
}


@pytest.mark.parametrize("form", EXPANDING)
def test_a_body_may_not_expand_past_the_limit_but_a_file_may(form, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_EXPANDED_BYTES", 1 << 20)
    body = EXPANDING[form]()
    assert len(body) < 100_000
    with pytest.raises(TooLargeError, match="expand to 1 MB"):
        next(read_stream(io.BytesIO(body), Wanted()))
    (tmp_path / "log").write_bytes(body)
    with (tmp_path / "log").open("rb") as file:
        assert next(read_stream(file, Wanted()))[0].frame.height


@pytest.mark.parametrize("form", ["tabs", "JSON array", "Parquet", "Arrow stream"])
def test_a_body_may_not_hold_too_many_rows(form, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY_ROWS", 100)
    assert decode(ORDINARY[form]).frame.height == 100
    monkeypatch.setattr(limits, "MAX_BODY_ROWS", 99)
    with pytest.raises(TooLargeError, match="99 rows"):
        decode(ORDINARY[form])


def test_nan_is_missing_as_a_value_and_stays_as_written_inside_text():
    notes = ['{"a":NaN,"b": NaN}', ":NaN,", 'x":NaN}']
    rows = scored(group=notes * 100, income=[1.5, float("nan"), 2.5] * 100)
    frame = decode(json_lines(rows)).frame
    assert frame["group"].to_list() == notes * 100
    assert frame["income"].to_list() == [1.5, None, 2.5] * 100
