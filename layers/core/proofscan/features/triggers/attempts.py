"""One turn of a delivery: claim it, send it, write down what happened."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

from boto3.dynamodb.conditions import Attr

from proofscan.aws.tables import main_table
from proofscan.aws.telemetry import logger, record_metric
from proofscan.aws.writes import ConditionFailedError
from proofscan.features.identity.organizations import Organization, address_policy, get_organization
from proofscan.features.triggers.backoff import RETRY_WINDOW, next_attempt_at
from proofscan.features.triggers.deliveries import (
    DeliveryMessage,
    DeliveryStatus,
    StoredDelivery,
    due_at,
)
from proofscan.features.triggers.health import GONE, note_attempt
from proofscan.features.triggers.places import place_for, wait_for_place
from proofscan.features.triggers.sending import Attempt, post
from proofscan.features.triggers.signing import signature_headers
from proofscan.features.triggers.webhooks import StoredWebhook, WebhookSecrets, find_webhook
from proofscan.model.clock import now

# How long a claim keeps other workers off: the worker's whole time limit.
LEASE = timedelta(seconds=30)
_LOGGED_ATTEMPTS = 50
_SHORTEST_SECRET = 8
_OUT_OF_TIME = "no attempt succeeded within 24 hours"
_PENDING = Attr("status").eq(DeliveryStatus.PENDING)


@dataclass(frozen=True)
class Destination:
    org: Organization
    webhook: StoredWebhook
    secrets: WebhookSecrets


def load_destination(ids: tuple[int, str]) -> Destination | None:
    """By organization and webhook id; `None` for a deleted webhook."""
    webhook = find_webhook(*ids)
    if webhook is None:
        return None
    return Destination(get_organization(webhook.org_id), webhook, webhook.secrets())


def attempt_delivery(
    message: DeliveryMessage, carrier: str, destination: Destination | None
) -> datetime | None:
    """Gives the time at which the queue message `carrier` is needed again, if it is."""
    delivery = _claim(message, carrier)
    if delivery is None:
        return _still_carried_until(message, carrier)
    if destination is None:
        _close(delivery, DeliveryStatus.FAILED, "the webhook was deleted")
    elif obstacle := _obstacle(delivery, destination):
        _close(delivery, DeliveryStatus.FAILED, obstacle)
    else:
        return _take_turn(delivery, destination)
    return None


def _take_turn(delivery: StoredDelivery, destination: Destination) -> datetime | None:
    with place_for(destination.webhook) as admitted:
        attempt = _send(delivery, destination) if admitted else None
    if attempt is None:
        refusals = delivery.places_refused + 1
        later = now() + wait_for_place(refusals)
        _write(delivery, {"places_refused": refusals, **due_at(later)})
        return later
    again_at = _record(delivery, attempt)
    note_attempt(destination.webhook, attempt)
    return again_at


def _claim(message: DeliveryMessage, carrier: str) -> StoredDelivery | None:
    claim = main_table().update(
        message.key,
        assign={"carrier": carrier, **due_at(now() + LEASE)},
        condition=_PENDING & Attr("next_attempt_at").lte(now()),
    )
    try:
        return StoredDelivery.model_validate(claim.run())
    except ConditionFailedError:
        return None


def _still_carried_until(message: DeliveryMessage, carrier: str) -> datetime | None:
    """The message came early, or it is a duplicate, or the delivery is over."""
    delivery = main_table().get(message.key, StoredDelivery)
    return delivery.next_attempt_at if delivery and delivery.carrier in (carrier, None) else None


def _obstacle(delivery: StoredDelivery, destination: Destination) -> str | None:
    if destination.org.suspended:
        return "the organization is suspended"
    if not destination.webhook.enabled:
        return "the webhook is disabled"
    if delivery.first_attempt_at and now() > delivery.first_attempt_at + RETRY_WINDOW:
        return _OUT_OF_TIME
    return None


def _send(delivery: StoredDelivery, destination: Destination) -> Attempt:
    moment, body, secrets = now(), delivery.body.encode(), destination.secrets
    overlap_ends = destination.webhook.previous_secret_expires_at
    previous = secrets.previous_secret if overlap_ends and moment < overlap_ends else None
    headers = signature_headers(
        delivery.id, body, int(moment.timestamp()), secrets.secret, previous
    )
    attempt = post(secrets.url, headers, body, address_policy(destination.org))
    attempt.response = _masked(attempt.response, secrets)
    record_metric("DeliverySucceeded" if attempt.succeeded else "DeliveryAttemptFailed")
    return attempt


def _masked(answer: str, secrets: WebhookSecrets) -> str:
    """Error pages like to repeat the path that was asked for, and any viewer reads the log."""
    url = urlsplit(secrets.url)
    for secret in (secrets.secret, secrets.previous_secret, url.path.lstrip("/"), url.query):
        if secret and len(secret) >= _SHORTEST_SECRET:
            answer = answer.replace(secret, "***")
    return answer


def _record(delivery: StoredDelivery, attempt: Attempt) -> datetime | None:
    log: dict[str, Any] = {"attempts": [*delivery.attempts, attempt][-_LOGGED_ATTEMPTS:]}
    first_at, failures = delivery.first_attempt_at or attempt.at, delivery.failures + 1
    if attempt.succeeded:
        _close(delivery, DeliveryStatus.SUCCEEDED, None, **log)
    elif attempt.status_code == GONE:
        _close(delivery, DeliveryStatus.FAILED, "the receiver answered 410 Gone", **log)
    elif again_at := next_attempt_at(failures, first_at, now()):
        progress = {"first_attempt_at": first_at, "failures": failures}
        _write(delivery, log | progress | due_at(again_at))
        return again_at
    else:
        _close(delivery, DeliveryStatus.FAILED, _OUT_OF_TIME, **log)
    return None


def _close(
    delivery: StoredDelivery, status: DeliveryStatus, reason: str | None, **fields: Any
) -> None:
    ending = {"status": status, "reason": reason, "next_attempt_at": None}
    _write(delivery, fields | ending, remove=("gsi2pk", "gsi2sk"))
    if reason:
        logger.info("A delivery was given up", delivery_id=delivery.id, reason=reason)


def _write(delivery: StoredDelivery, fields: dict[str, Any], remove: tuple[str, ...] = ()) -> None:
    # If a replay has taken the delivery over meanwhile, its attempt is the one that counts.
    ours = _PENDING & Attr("carrier").eq(delivery.carrier)
    with suppress(ConditionFailedError):
        main_table().update(
            delivery.message.key, assign=fields, remove=remove, condition=ours
        ).run()
