"""Records, and how they are spelt as DynamoDB items."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel

from proofscan.model.clock import stamp


class Record(BaseModel):
    """Anything stored. Raise `format_version` when old records need migrating as they are read."""

    format_version: int = 1


class Key(NamedTuple):
    pk: str
    sk: str


def to_attribute(value: Any) -> dict[str, Any]:
    match value:
        case None:
            return {"NULL": True}
        case bool():
            return {"BOOL": value}
        case str():
            return {"S": str(value)}
        case int() | float():
            return {"N": repr(value)}
        case datetime():
            return {"S": stamp(value)}
        case BaseModel():
            return to_attribute(value.model_dump(mode="json"))
        case Mapping():
            return {"M": {str(name): to_attribute(each) for name, each in value.items()}}
        case list() | tuple():
            return {"L": [to_attribute(each) for each in value]}
    raise TypeError(f"cannot store a {type(value).__name__}")


def from_attribute(attribute: Mapping[str, Any]) -> Any:
    """Unlike boto3's deserializer this gives `int` and `float`, never `Decimal`."""
    ((kind, value),) = attribute.items()
    match kind:
        case "NULL":
            return None
        case "N":
            return int(value) if value.lstrip("-").isdigit() else float(value)
        case "M":
            return from_item(value)
        case "L":
            return [from_attribute(each) for each in value]
    return value


def to_item(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: to_attribute(value) for name, value in fields.items()}


def from_item(item: Mapping[str, Any]) -> dict[str, Any]:
    return {name: from_attribute(attribute) for name, attribute in item.items()}
