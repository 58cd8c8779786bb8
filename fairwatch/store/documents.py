"""Small JSON documents, by model, kind and key: source positions, and whatever else must commit with the rows."""

import zlib
from collections.abc import Iterable
from typing import Any

import orjson

from fairwatch.common.times import now
from fairwatch.store.database import Database

_MINE = "FROM documents WHERE model = ? AND kind = ?"


class Documents:
    def __init__(self, database: Database, model: str, kind: str) -> None:
        self._database, self._sql, self._scope = database, database.sql, (model, kind)

    def put(self, key: str, body: Any) -> None:
        text = orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
        row = (*self._scope, key, now(), zlib.crc32(text), text)
        self._sql.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?)", row)

    def get(self, key: str) -> Any:
        found = self._sql.execute(f"SELECT checksum, body {_MINE} AND key = ?", (*self._scope, key)).fetchone()
        return found and self._parsed(*found)

    def all(self) -> dict[str, Any]:
        """Oldest first."""
        rows = self._sql.execute(f"SELECT key, checksum, body {_MINE} ORDER BY time", self._scope)
        return {key: self._parsed(checksum, body) for key, checksum, body in rows}

    def delete(self, key: str) -> None:
        self._sql.execute(f"DELETE {_MINE} AND key = ?", (*self._scope, key))

    def renew(self, keys: Iterable[str]) -> None:
        """Counts them as written now."""
        rows = ((now(), *self._scope, key) for key in keys)
        self._sql.executemany("UPDATE documents SET time = ? WHERE model = ? AND kind = ? AND key = ?", rows)

    def expire(self, written_before: int) -> None:
        self._sql.execute(f"DELETE {_MINE} AND time < ?", (*self._scope, written_before))

    def _parsed(self, checksum: int, body: bytes) -> Any:
        if zlib.crc32(body) != checksum:
            raise self._database.damaged(f"one of the {self._scope[1]} does not match its checksum")
        return orjson.loads(body)
