"""DynamoDB reads. moto parses the expressions, and SQLite's indexes find the items."""

import json
import re
import time
from functools import cache
from typing import Any

from moto.core.exceptions import JsonRESTError
from moto.dynamodb.comparisons import get_filter_expression
from moto.dynamodb.parsing.key_condition_expression import parse_expression

from proofscan.local.cloud.calls import AwsError, Document, Operations
from proofscan.local.cloud.database import Database
from proofscan.local.cloud.table_writes import address, moto_item

_PAGE_BYTES = 1024 * 1024
_BATCH_KEYS = 100
# The bounds that each kind of key condition sets. No UTF-8 text has the byte ff.
_BOUNDS = {"BETWEEN": (">= ?", "<= ?"), "BEGINS_WITH": (">= ?", "< ? || x'ff'")}


def _column(attribute: str) -> str:
    return attribute if attribute in ("pk", "sk") else f"json_extract(item, '$.{attribute}.S')"


def _names(key_schema: list[Document]) -> list[str]:
    return [key["AttributeName"] for key in key_schema]


class _Filter:
    """Judges each combination of the attributes that it names once, and parses no other."""

    def __init__(self, request: Document) -> None:
        expression, names = request["FilterExpression"], request.get("ExpressionAttributeNames")
        words = re.findall(r"(?<![:\w])#?\w+", expression)
        self._attributes = [*{(names or {}).get(word, word) for word in words}]
        self._condition = get_filter_expression(
            expression, names, request.get("ExpressionAttributeValues")
        )
        self.passes = cache(self._passes)
        # Given two paths or more, json_extract answers with an array.
        self.paths = [*(f'$."{name}"' for name in self._attributes), '$.""']

    def _passes(self, extracted: str) -> bool:
        values = zip(self._attributes, json.loads(extracted), strict=False)
        item = {"pk": {"S": "-"}, "sk": {"S": "-"}} | {name: v for name, v in values if v}
        return bool(self._condition.expr(moto_item(item)))


class TableReads:
    def __init__(self, database: Database, tables: dict[str, Document]) -> None:
        self._database = database
        self._tables = tables
        self._schemas: dict[tuple[str, str | None], list[Document]] = {}
        for name, table in tables.items():
            self._schemas[name, None] = table["KeySchema"]
            for index in table.get("GlobalSecondaryIndexes", []):
                self._schemas[name, index["IndexName"]] = index["KeySchema"]
                partition, sort = map(_column, _names(index["KeySchema"]))
                database.write(
                    f"CREATE INDEX IF NOT EXISTS {index['IndexName']} "
                    f"ON items (table_name, {partition}, {sort}, pk, sk) "
                    f"WHERE {partition} IS NOT NULL"
                )

    def operations(self) -> Operations:
        return {
            "GetItem": self._get_item,
            "BatchGetItem": self._batch_get_item,
            "Query": self._query,
        }

    def expire(self) -> None:
        for name, table in self._tables.items():
            attribute = table["TimeToLiveSpecification"]["AttributeName"]
            self._database.write(
                "DELETE FROM items WHERE table_name = ? "
                f"AND CAST(json_extract(item, '$.{attribute}.N') AS INTEGER) < ?",
                name,
                time.time(),
            )

    def _schema(self, table_name: str, index: str | None = None) -> list[Document]:
        if (table_name, index) not in self._schemas:
            raise AwsError("ResourceNotFoundException", "No such table or index")
        return self._schemas[table_name, index]

    def _find(self, table_name: str, key: Document) -> list[Document]:
        self._schema(table_name)
        rows = self._database.read(
            "SELECT item FROM items WHERE (table_name, pk, sk) = (?, ?, ?)",
            *address(table_name, key),
        )
        return [json.loads(text) for (text,) in rows]

    def _get_item(self, request: Document) -> Document:
        found = self._find(request["TableName"], request["Key"])
        return {"Item": found[0]} if found else {}

    def _batch_get_item(self, request: Document) -> Document:
        wanted = request["RequestItems"]
        if sum(len(each["Keys"]) for each in wanted.values()) > _BATCH_KEYS:
            raise AwsError("ValidationException", "Too many items requested")
        found = {
            name: [item for key in each["Keys"] for item in self._find(name, key)]
            for name, each in wanted.items()
        }
        return {"Responses": found, "UnprocessedKeys": {}}

    def _query(self, request: Document) -> Document:
        schema = self._schema(request["TableName"], request.get("IndexName"))
        if "IndexName" in request and request.get("ConsistentRead"):
            raise AwsError("ValidationException", "An index cannot be read consistently")
        try:
            ((partition, partition_value),), ranges, _ = parse_expression(
                request["KeyConditionExpression"],
                request.get("ExpressionAttributeValues", {}),
                request.get("ExpressionAttributeNames", {}),
                schema,
            )
        except JsonRESTError as error:
            raise AwsError("ValidationException", error.message) from None
        clauses, values = [f"{_column(partition)} = ?"], [partition_value["S"]]
        # SQLite seeks by only one bound on each side, and that must be the start key's.
        outdone = ">" if request.get("ScanIndexForward", True) else "<"
        for attribute, comparison, operands in ranges:
            limits = operands[0]["S"], operands[-1]["S"]
            if limits[0] > limits[1]:
                raise AwsError("ValidationException", "BETWEEN needs its lower bound first")
            bounds = _BOUNDS.get(comparison, [f"{comparison} ?"])
            for bound, limit in zip(bounds, limits, strict=False):
                if not ("ExclusiveStartKey" in request and bound.startswith(outdone)):
                    clauses.append(f"{_column(attribute)} {bound}")
                    values.append(limit)
        order = [_names(schema)[1], *(["pk", "sk"] if "IndexName" in request else [])]
        clauses.append(f"{_column(order[0])} IS NOT NULL")
        return self._page(request, order, clauses, values)

    def _page(
        self, request: Document, order: list[str], clauses: list[str], values: list[Any]
    ) -> Document:
        schema = self._schema(request["TableName"], request.get("IndexName"))
        forward = request.get("ScanIndexForward", True)
        columns = [_column(attribute) for attribute in order]
        if start := request.get("ExclusiveStartKey"):
            position = [start[attribute]["S"] for attribute in order]
            beyond, slots = ">" if forward else "<", ", ".join("?" * len(order))
            # SQLite seeks by the first of these, and only filters by the second.
            seek = [f"{columns[0]} {beyond}= ?", f"({', '.join(columns)}) {beyond} ({slots})"]
            clauses, values = [*seek, *clauses], [position[0], *position, *values]
        ordering = ", ".join(column if forward else f"{column} DESC" for column in columns)
        wanted = _Filter(request) if "FilterExpression" in request else None
        paths = wanted.paths if wanted else []
        judged = f"json_extract(item{', ?' * len(paths)})" if wanted else "NULL"
        statement = (
            f"SELECT item, {judged} FROM items "
            f"WHERE {' AND '.join(['table_name = ?', *clauses])} ORDER BY {ordering}"
        )
        values = [*paths, request["TableName"], *values]
        rows, cut = self._read(statement, values, request.get("Limit"))
        items = [json.loads(text) for text, named in rows if not wanted or wanted.passes(named)]
        answer: Document = {"Items": items, "Count": len(items), "ScannedCount": len(rows)}
        if cut:
            last = json.loads(rows[-1][0])
            answer["LastEvaluatedKey"] = {n: last[n] for n in ("pk", "sk", *_names(schema))}
        return answer

    def _read(self, statement: str, values: list[Any], limit: int | None) -> tuple[list[Any], bool]:
        """The rows of one page, and whether a limit ended it."""
        rows, size, cut = [], 0, False
        with self._database.transaction() as connection:
            cursor = connection.execute(statement, values)
            for row in cursor:
                rows.append(row)
                size += len(row[0])
                if cut := len(rows) == limit or size >= _PAGE_BYTES:
                    break
            cursor.close()
        return rows, cut
