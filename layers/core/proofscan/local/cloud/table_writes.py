"""DynamoDB writes.

moto evaluates each on scratch tables that hold only the items it touches, and the outcome is
stored in one SQLite transaction. So a write is atomic and its cost does not grow with the table.
"""

import json
import time
from collections import OrderedDict, deque
from collections.abc import Iterator
from functools import partial
from typing import Any

from moto.core.exceptions import JsonRESTError
from moto.core.utils import camelcase_to_underscores
from moto.dynamodb.models import DynamoDBBackend
from moto.dynamodb.models.dynamo_type import DynamoType, Item, LimitedSizeDict
from moto.dynamodb.models.table import Table
from moto.dynamodb.models.utilities import dynamo_to_dict
from moto.dynamodb.responses import DynamoHandler

from proofscan.local.cloud.calls import AwsError, Document, Operations
from proofscan.local.cloud.database import Database
from proofscan.local.template import ACCOUNT, REGION

_WRITES = ("PutItem", "UpdateItem", "DeleteItem", "TransactWriteItems")
_TOKEN_SECONDS = 600
_ITEM_BYTES = 400_000

# moto would otherwise keep every item that it ever made.
Item.instances_tracked = deque(maxlen=0)  # type: ignore[attr-defined]
# It would also measure a whole item again for each attribute; `_outcome` measures it once.
LimitedSizeDict.__setitem__ = dict.__setitem__  # type: ignore[method-assign]

Address = tuple[str, str, str]


def address(table_name: str, key: Document) -> Address:
    try:
        found = (table_name, key["pk"]["S"], key["sk"]["S"])
    except KeyError:
        raise AwsError("ValidationException", "The key does not match the schema") from None
    if not all(found):
        raise AwsError("ValidationException", "A key attribute cannot be an empty string")
    return found


def moto_item(attributes: Document) -> Item:
    return Item(DynamoType(attributes["pk"]), DynamoType(attributes["sk"]), attributes)


class _ScratchTable(Table):
    def __deepcopy__(self, _memo: Any) -> "_ScratchTable":
        """moto copies a table to roll a transaction back; a scratch table is just not stored."""
        return self


class _Evaluator(DynamoHandler):
    def __init__(self, backend: DynamoDBBackend, request: Document) -> None:
        super().__init__()
        self._backend = backend
        self.body = self.params = request
        self.uri_match = {}

    @property
    def dynamodb_backend(self) -> DynamoDBBackend:
        return self._backend


def _touched(request: Document) -> Iterator[Address]:
    writes = [write for each in request.get("TransactItems", []) for write in each.values()]
    for write in writes or [request]:
        yield address(write["TableName"], write.get("Key") or write["Item"])


class TableWrites:
    def __init__(self, database: Database, tables: dict[str, Document]) -> None:
        self._database = database
        self._backend = DynamoDBBackend(REGION, ACCOUNT)
        self._tokens: OrderedDict[str, float] = OrderedDict()
        for name, table in tables.items():
            self._backend.tables[name] = _ScratchTable(  # type: ignore[abstract]
                name,
                ACCOUNT,
                REGION,
                schema=table["KeySchema"],
                attr=table["AttributeDefinitions"],
                global_indexes=table.get("GlobalSecondaryIndexes"),
            )

    def operations(self) -> Operations:
        return {operation: partial(self._write, operation) for operation in _WRITES}

    def _write(self, operation: str, request: Document) -> Any:
        touched = set(_touched(request))
        token = request.get("ClientRequestToken")
        with self._database.transaction() as connection:
            if token in self._tokens:
                return {}
            for table in self._backend.tables.values():
                table.items.clear()
            for where in touched:
                for (text,) in connection.execute(
                    "SELECT item FROM items WHERE (table_name, pk, sk) = (?, ?, ?)", where
                ):
                    item = moto_item(json.loads(text))
                    self._backend.tables[where[0]].items[item.hash_key][item.range_key] = item
            answer = self._evaluate(operation, request)
            for where in touched:
                if outcome := self._outcome(where):
                    connection.execute("REPLACE INTO items VALUES (?, ?, ?, ?)", (*where, outcome))
                else:
                    connection.execute(
                        "DELETE FROM items WHERE (table_name, pk, sk) = (?, ?, ?)", where
                    )
            connection.commit()
            if token:
                self._remember(token)
        return answer

    def _evaluate(self, operation: str, request: Document) -> Any:
        evaluate = getattr(_Evaluator(self._backend, request), camelcase_to_underscores(operation))
        try:
            return evaluate().result
        except JsonRESTError as error:
            fields = json.loads(error.description or "{}")
            code = fields.pop("__type").rpartition("#")[2]
            message = fields.pop("message", "") or fields.pop("Message", "")
            raise AwsError(code, message, **fields) from None

    def _outcome(self, where: Address) -> str | None:
        table_name, pk, sk = where
        item = self._backend.get_item(table_name, {"pk": {"S": pk}, "sk": {"S": sk}})
        if item is None:
            return None
        if sum(len(name.encode()) + each.size() for name, each in item.attrs.items()) > _ITEM_BYTES:
            raise AwsError("ValidationException", "Item size has exceeded the maximum allowed size")
        return json.dumps(dynamo_to_dict(item.attrs), separators=(",", ":"))

    def _remember(self, token: str) -> None:
        now = self._tokens[token] = time.monotonic()
        while now - next(iter(self._tokens.values())) > _TOKEN_SECONDS:
            self._tokens.popitem(last=False)
