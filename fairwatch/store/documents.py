"""Small JSON documents, by model, kind and key: source positions, and whatever else must commit with the rows."""

from typing import Any

import orjson

from fairwatch.common.times import now
from fairwatch.store.database import Database


class Documents:
    def __init__(self, database: Database, model: str, kind: str) -> None:
        self._sql, self._scope = database.sql, (model, kind)

    def put(self, key: str, body: Any) -> None:
        self._sql.execute(
            "INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, ?)",
            (*self._scope, key, now(), orjson.dumps(body).decode()),
        )

    def get(self, key: str) -> Any:
        found = self._sql.execute(
            "SELECT body FROM documents WHERE model = ? AND kind = ? AND key = ?", (*self._scope, key)
        ).fetchone()
        return found and orjson.loads(found[0])

    def all(self) -> dict[str, Any]:
        """Oldest first."""
        rows = self._sql.execute(
            "SELECT key, body FROM documents WHERE model = ? AND kind = ? ORDER BY time", self._scope
        )
        return {key: orjson.loads(body) for key, body in rows}

    def delete(self, key: str) -> None:
        self._sql.execute("DELETE FROM documents WHERE model = ? AND kind = ? AND key = ?", (*self._scope, key))

    def expire(self, written_before: int) -> None:
        self._sql.execute(
            "DELETE FROM documents WHERE model = ? AND kind = ? AND time < ?", (*self._scope, written_before)
        )
