"""Each function's role. The `service` fixture also holds every call in every test to it."""

import pytest

from proofscan.local.cloud.calls import AwsCall
from proofscan.local.definition import stack
from tests.support.roles import allows, grants, refusals_of

arn = stack().template.arn


def functions_allowed(action, resource):
    return {name for name in grants() if allows(name, action, resource)}


@pytest.mark.parametrize(
    ("action", "resource", "functions"),
    [
        ("secretsmanager:GetSecretValue", arn("SigningSecret"), {"api", "stream"}),
        ("secretsmanager:PutSecretValue", arn("SigningSecret"), set()),
        ("dynamodb:GetItem", arn("AuthTable"), {"api", "stream"}),
        ("dynamodb:Query", arn("AuthTable"), {"api"}),
        ("dynamodb:Scan", arn("AuthTable"), set()),
        ("dynamodb:Scan", arn("MainTable"), set()),
        ("s3:GetObject", f"{arn('Bucket')}/checkpoints/1/a", {"scan"}),
        ("sqs:ReceiveMessage", arn("OutboxQueue"), {"dispatch"}),
        ("sqs:ReceiveMessage", arn("DeliveryQueue"), {"deliver"}),
    ],
)
def test_who_may(action, resource, functions):
    assert functions_allowed(action, resource) == functions


@pytest.mark.parametrize("function", ["scan", "monitor", "deliver", "dispatch", "schedule"])
def test_a_worker_has_nothing_on_accounts_or_secrets(function):
    closed = (arn("AuthTable"), arn("SigningSecret"), arn("OriginSecret"))

    assert [grant for grant in grants()[function] if grant[1].startswith(closed)] == []


def test_no_grant_has_a_wildcard_action_or_reaches_outside_the_stack():
    for action, resource in set().union(*grants().values()):
        assert "*" not in action
        assert "proofscan" in resource.partition("*")[0]


def test_a_transaction_needs_each_of_its_writes():
    items = [
        {"Put": {"TableName": "proofscan-main-table"}},
        {"ConditionCheck": {"TableName": "proofscan-auth-table"}},
    ]
    call = AwsCall("dynamodb", "TransactWriteItems", {"TransactItems": items}, "scan")

    assert refusals_of(call) == [
        f"the scan function's role lacks dynamodb:ConditionCheckItem on {arn('AuthTable')}"
    ]
