"""The features in a request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from fairwatch.config.payload import Payload
from fairwatch.wire.bodies import Body
from fairwatch.wire.limits import Unreadable, check_size, repeated
from fairwatch.wire.paths import at_path, leaves
from fairwatch.wire.table import Table
from fairwatch.wire.tensors import Tensor, parameter, seldon_tensor, texts, v2_tensors

_ROW_HOLDERS = ("instances", "inputs", "jsonData", "dataframe_records")


@dataclass(frozen=True)
class InputReader:
    payload: Payload
    # Whether the config names such a column. A logged body may be columnar without saying so.
    is_column: Callable[[str], bool]

    def read(self, body: Body) -> Table:
        """Features that have no names give a table with no columns."""
        document = body.document
        if self.payload.features:
            if (found := at_path(document, self.payload.features)) is None:
                raise Unreadable("no_features", f"the request has no {self.payload.features!r} (`payload.features`)")
            return self._plain(found)
        if not isinstance(document, dict):
            return self._plain(document)
        if tensors := v2_tensors(body, "inputs"):
            return self._tensors(tensors, parameter(document, "content_type") == "pd")
        if seldon := seldon_tensor(document):
            return _matrix(seldon[0], seldon[1] or self.payload.names)
        if isinstance(split := document.get("dataframe_split"), dict):
            return _matrix(Tensor.of("", split.get("data")), texts(split.get("columns")) or self.payload.names)
        if "strData" in document or "binData" in document:
            return Table(1)
        return self._plain(next((document[key] for key in _ROW_HOLDERS if key in document), document))

    def _plain(self, value: Any) -> Table:
        if isinstance(value, dict):
            return self._object(value)
        first = value[0] if isinstance(value, list) and value else None
        if isinstance(first, list) and first and isinstance(first[0], dict):
            return self._objects(list(chain.from_iterable(x if isinstance(x, list) else [x] for x in value)))
        if isinstance(first, dict):
            return self._objects(value)
        if len(header := texts(first)) > 1 and len(value) > 1 and sum(map(self.is_column, header)) > 1:
            return _matrix(Tensor.of("", value[1:]), header)
        return _matrix(Tensor.of("", value), self.payload.names)

    def _objects(self, objects: list[Any]) -> Table:
        table = Table()
        for item in objects:
            if not isinstance(item, dict):
                raise Unreadable("bad_shape", "some rows of the request are objects and some are not")
            part = self._object(item)
            check_size(table.rows + part.rows, len(table.columns.keys() | part.columns.keys()))
            table.extend(part)
        return table

    def _object(self, item: dict[str, Any]) -> Table:
        """One row, or columns of several. Single values then hold for every row."""
        single, lists = {}, {}
        for name, value in leaves(item):
            if isinstance(value, list):
                lists[name] = value
            else:
                single[name] = [value]
        check_size(1, len(single) + len(lists))
        if not lists:
            return Table(1, single)
        if not any(map(self.is_column, lists)):
            nested = any(value and isinstance(value[0], dict) for value in lists.values())
            if nested and not any(map(self.is_column, single)):
                raise Unreadable("no_features", "the request holds a list of objects; name it with `payload.features`")
            if single and not self.payload.names:
                return Table(1, single)
        table = self._tensors([Tensor.of(name, value) for name, value in lists.items()], columnar=False)
        check_size(table.rows, len(table.columns) + len(single))
        table.columns = {name: repeated(value, table.rows) for name, [value] in single.items()} | table.columns
        return table

    def _tensors(self, tensors: list[Tensor], columnar: bool) -> Table:
        names = self.payload.names
        if len(tensors) == 1 and len(names) > 1 and not columnar:
            return _matrix(tensors[0], names)
        rows = len(tensors[0].values)
        if columnar and all(len(item.values) == rows == item.shape[0] for item in tensors):
            return Table(rows, {item.name: item.values for item in tensors})
        sizes = {len(item.values) for item in tensors if item.is_vector and self.is_column(item.name)}
        if len(sizes) > 1:
            raise Unreadable("bad_shape", "the request's columns differ in length")
        if sizes or columnar:
            rows = min(sizes or (len(item.values) for item in tensors))
        elif len(tensors) == 1:
            return _matrix(tensors[0], names)
        elif names:
            rows = tensors[0].shape[0]
            return Table(rows, _named(tensors, rows, names))
        else:
            rows = tensors[0].shape[0]
        columns = {item.name: item.values for item in tensors if len(item.values) == rows}
        wide = [item for item in tensors if len(item.values) != rows]
        names = [name for name in names if name not in columns]
        return Table(rows, (columns | _named(wide, rows, names)) if wide and names else columns)


def _matrix(tensor: Tensor, names: Sequence[str]) -> Table:
    """The number of names tells whether [4], [1, 4] or [4, 1] is one row or four."""
    if not names:
        return Table(tensor.shape[0])
    check_size(1, len(names))
    size = len(tensor.values)
    if tensor.is_vector and len(names) in (1, size):
        return Table(size // len(names), dict(zip(names, tensor.columns(len(names)), strict=True)))
    return Table(tensor.shape[0], _named([tensor], tensor.shape[0], names))


def _named(tensors: list[Tensor], rows: int, names: Sequence[str]) -> dict[str, list[Any]]:
    """Tensors side by side."""
    if any(item.shape[0] != rows for item in tensors):
        raise Unreadable("bad_shape", "the request's tensors differ in their number of rows")
    if not rows:
        return {}
    widths = [len(item.values) // rows for item in tensors]
    if sum(widths) != len(names):
        message = f"a row of the request does not have one value for each of its {len(names)} names (`payload.names`)"
        raise Unreadable("names_mismatch", message)
    columns = chain.from_iterable(item.columns(width) for item, width in zip(tensors, widths, strict=True))
    return dict(zip(names, columns, strict=True))
