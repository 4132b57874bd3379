"""Writes as values, so that features can commit theirs together in one transaction."""

import random
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from boto3.dynamodb.conditions import Attr, ConditionBase, ConditionExpressionBuilder
from botocore.exceptions import ClientError

from proofscan.aws import clients
from proofscan.aws.items import Key, Record, from_item, to_item
from proofscan.model.errors import UnavailableError

ABSENT: ConditionBase = Attr("pk").not_exists()
PRESENT: ConditionBase = Attr("pk").exists()
TRANSACTION_ITEMS = 100

_ATTEMPTS = 10
_IN_PROGRESS = "TransactionInProgressException"
_PASSING_TROUBLE = {
    "TransactionConflict",
    "TransactionConflictException",
    _IN_PROGRESS,
    "ThrottlingError",
    "ProvisionedThroughputExceeded",
}


@dataclass(frozen=True, eq=False)
class Write:
    operation: Literal["Put", "Update", "Delete", "ConditionCheck"]
    parameters: dict[str, Any]

    def run(self) -> dict[str, Any]:
        """Run it alone; an update gives the item as it now is.

        boto3 repeats a call whose answer was lost. Where a repeat would count twice or fail its
        own condition, use `commit`, which DynamoDB deduplicates.
        """
        call = getattr(clients.dynamodb(), f"{self.operation.lower()}_item")
        returning = {"ReturnValues": "ALL_NEW"} if self.operation == "Update" else {}
        answer = _despite_conflicts(lambda _token: call(**self.parameters, **returning), [self])
        return from_item(answer.get("Attributes", {}))


class ConditionFailedError(Exception):
    """Nothing was written. `failed` holds the writes whose condition did not hold."""

    def __init__(self, failed: Sequence[Write]) -> None:
        super().__init__("a condition did not hold")
        self.failed = failed


def commit(*writes: Write) -> None:
    """All of the writes or none, at most `TRANSACTION_ITEMS`, each to a different item."""
    items: list[Any] = [{write.operation: write.parameters} for write in writes]

    def transact(token: str) -> None:
        clients.dynamodb().transact_write_items(TransactItems=items, ClientRequestToken=token)

    if items:
        _despite_conflicts(transact, writes)


def _despite_conflicts(call: Callable[[str], Any], writes: Sequence[Write]) -> Any:
    """boto3 retries neither a conflict nor a throttle that cancels a transaction."""
    token = str(uuid.uuid4())
    for attempt in range(_ATTEMPTS):
        try:
            return call(token)
        except ClientError as error:
            code = error.response["Error"]["Code"]
            reasons = [each.get("Code") for each in error.response.get("CancellationReasons", [])]
            if code == "ConditionalCheckFailedException":
                raise ConditionFailedError(writes) from None
            if "ConditionalCheckFailed" in reasons:
                pairs = zip(writes, reasons, strict=True)
                failed = [write for write, reason in pairs if reason == "ConditionalCheckFailed"]
                raise ConditionFailedError(failed) from None
            if not _PASSING_TROUBLE.intersection([code, *reasons]):
                raise
            # One that is in progress may yet take effect, and only its token makes a repeat safe.
            if code != _IN_PROGRESS:
                token = str(uuid.uuid4())
        time.sleep(random.uniform(0, min(1.0, 0.02 * 2**attempt)))
    raise UnavailableError("The service is busy; try again")


def expressions(**conditions: ConditionBase | None) -> dict[str, Any]:
    """Request parameters for conditions given by parameter name, with shared placeholders."""
    builder = ConditionExpressionBuilder()
    parameters: dict[str, Any] = {}
    for parameter, condition in conditions.items():
        if condition is not None:
            built = builder.build_expression(condition, parameter == "KeyConditionExpression")
            parameters[parameter] = built.condition_expression
            _add_placeholders(
                parameters, built.attribute_name_placeholders, built.attribute_value_placeholders
            )
    return parameters


def _add_placeholders(
    parameters: dict[str, Any], names: Mapping[str, str], values: Mapping[str, Any]
) -> None:
    # DynamoDB refuses an empty map of either kind.
    if names:
        parameters.setdefault("ExpressionAttributeNames", {}).update(names)
    if values:
        parameters.setdefault("ExpressionAttributeValues", {}).update(to_item(values))


def index_fields(
    gsi1: Key | None = None, gsi2: Key | None = None, expires_at: datetime | None = None
) -> dict[str, Any]:
    """The attributes that place an item in the indexes and let DynamoDB expire it."""
    fields: dict[str, Any] = {"ttl": int(expires_at.timestamp())} if expires_at else {}
    for index, key in (("gsi1", gsi1), ("gsi2", gsi2)):
        if key:
            fields |= {f"{index}pk": key.pk, f"{index}sk": key.sk}
    return fields


class Writer:
    """Builds the writes of one table. Nothing happens until `run` or `commit`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def put(
        self,
        key: Key,
        record: Record,
        *,
        condition: ConditionBase | None = None,
        gsi1: Key | None = None,
        gsi2: Key | None = None,
        expires_at: datetime | None = None,
    ) -> Write:
        fields = record.model_dump(mode="json") | index_fields(gsi1, gsi2, expires_at)
        item = {"TableName": self.name, "Item": to_item(fields | key._asdict())}
        return Write("Put", item | expressions(ConditionExpression=condition))

    def update(
        self,
        key: Key,
        *,
        assign: Mapping[str, Any] | None = None,
        add: Mapping[str, int] | None = None,
        remove: Sequence[str] = (),
        condition: ConditionBase | None = None,
    ) -> Write:
        """Creates the item if it is absent, unless `condition` says otherwise."""
        parameters = self._addressed(key, condition)
        clauses = []
        for verb, template, fields in (
            ("SET", "#{0} = :{0}", assign or {}),
            ("ADD", "#{0} :{0}", add or {}),
            ("REMOVE", "#{0}", dict.fromkeys(remove)),
        ):
            slots = {f"{verb.lower()}{number}": name for number, name in enumerate(fields)}
            if slots:
                clauses.append(f"{verb} {', '.join(map(template.format, slots))}")
                names = {f"#{slot}": name for slot, name in slots.items()}
                values = {f":{slot}": fields[name] for slot, name in slots.items()}
                _add_placeholders(parameters, names, {} if verb == "REMOVE" else values)
        return Write("Update", parameters | {"UpdateExpression": " ".join(clauses)})

    def count(
        self,
        key: Key,
        amounts: Mapping[str, int],
        *,
        condition: ConditionBase | None = None,
        **assign: Any,
    ) -> Write:
        """Add to a record of counters, creating it if need be. Run it with `commit`."""
        fields = Record().model_dump() | assign
        return self.update(key, assign=fields, add=amounts, condition=condition)

    def delete(self, key: Key, *, condition: ConditionBase | None = None) -> Write:
        return Write("Delete", self._addressed(key, condition))

    def check(self, key: Key, condition: ConditionBase) -> Write:
        """Changes nothing; makes a transaction depend on another item."""
        return Write("ConditionCheck", self._addressed(key, condition))

    def _addressed(self, key: Key, condition: ConditionBase | None) -> dict[str, Any]:
        address = {"TableName": self.name, "Key": to_item(key._asdict())}
        return address | expressions(ConditionExpression=condition)
