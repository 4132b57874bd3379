"""Reads a CloudFormation template and resolves its intrinsic functions for the local stack."""

import re
from pathlib import Path
from typing import Any

import yaml

ACCOUNT = "123456789012"
REGION = "us-east-1"
STACK_NAME = "proofscan"

_PSEUDO_PARAMETERS = {
    "AWS::AccountId": ACCOUNT,
    "AWS::NoValue": None,
    "AWS::Partition": "aws",
    "AWS::Region": REGION,
    "AWS::StackName": STACK_NAME,
    "AWS::URLSuffix": "amazonaws.com",
}
# The service and the start of the resource part of each kind's ARN.
_ARNS = {
    "AWS::DynamoDB::Table": ("dynamodb", "table/"),
    "AWS::KMS::Key": ("kms", "key/"),
    "AWS::Logs::LogGroup": ("logs", "log-group:"),
    "AWS::SecretsManager::Secret": ("secretsmanager", "secret:"),
    "AWS::Serverless::Function": ("lambda", "function:"),
    "AWS::Serverless::StateMachine": ("states", "stateMachine:"),
    "AWS::SQS::Queue": ("sqs", ""),
}


class _Loader(yaml.SafeLoader):
    pass


def _long_form(loader: _Loader, tag: str, node: yaml.Node) -> dict[str, Any]:
    name = tag if tag in ("Ref", "Condition") else f"Fn::{tag}"
    if isinstance(node, yaml.SequenceNode):
        return {name: loader.construct_sequence(node, deep=True)}
    if isinstance(node, yaml.MappingNode):
        return {name: loader.construct_mapping(node, deep=True)}
    return {name: node.value}


_Loader.add_multi_constructor("!", _long_form)


class Template:
    """Parameters take their defaults. Resources are named after their logical ids."""

    def __init__(self, path: Path) -> None:
        self.document: dict[str, Any] = yaml.load(path.read_text(encoding="utf-8"), _Loader)
        defaults = {name: str(p["Default"]) for name, p in self.document["Parameters"].items()}
        self._parameters = _PSEUDO_PARAMETERS | defaults

    def resources(self, kind: str) -> dict[str, dict[str, Any]]:
        """The unresolved properties of each resource of that type, by logical id."""
        return {
            logical_id: resource.get("Properties", {})
            for logical_id, resource in self.document["Resources"].items()
            if resource["Type"] == kind
        }

    def name(self, logical_id: str) -> str:
        resource = self.document["Resources"][logical_id]
        if resource["Type"] == "AWS::Serverless::StateMachine":
            return str(self.resolve(resource["Properties"]["Name"]))
        return f"{STACK_NAME}-{re.sub(r'(?<=.)(?=[A-Z])', '-', logical_id).lower()}"

    def arn(self, logical_id: str) -> str:
        kind = self.document["Resources"][logical_id]["Type"]
        if kind == "AWS::S3::Bucket":
            return f"arn:aws:s3:::{self.name(logical_id)}"
        service, prefix = _ARNS[kind]
        return f"arn:aws:{service}:{REGION}:{ACCOUNT}:{prefix}{self.name(logical_id)}"

    def resolve(self, value: Any) -> Any:
        match value:
            case {"Ref": name}:
                return self._reference(name)
            case {"Fn::GetAtt": name}:
                return self._reference(name)
            case {"Fn::Sub": str(text)}:
                return re.sub(r"\$\{(.+?)\}", lambda found: self._reference(found[1]), text)
            case dict():
                return {name: self.resolve(each) for name, each in value.items()}
            case list():
                return [self.resolve(each) for each in value]
        return value

    def _reference(self, name: str) -> Any:
        if name in self._parameters:
            return self._parameters[name]
        logical_id, _, attribute = name.partition(".")
        kind = self.document["Resources"][logical_id]["Type"]
        # A secret's id is its ARN, and so is a reference to a state machine.
        if attribute in ("Arn", "Id") or (kind, attribute) == ("AWS::Serverless::StateMachine", ""):
            return self.arn(logical_id)
        if kind == "AWS::SQS::Queue" and not attribute:
            return f"https://sqs.{REGION}.invalid/{ACCOUNT}/{self.name(logical_id)}"
        return self.name(logical_id)
