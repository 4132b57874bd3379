"""`Idempotency-Key`: the key decides the scan's id, so a repeat finds the first scan."""

from dataclasses import replace
from typing import Annotated

from fastapi import Header
from pydantic import BaseModel

from proofscan.features.scans.models import Launch
from proofscan.model.ids import derived_id, digest

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="A repeated call returns the first scan; with another body it answers 409.",
    ),
]


def idempotent(launch: Launch, org_id: int, key: str | None, body: BaseModel) -> Launch:
    if key is None:
        return launch
    return replace(
        launch,
        scan_id=derived_id("scan", org_id, launch.actor, key),
        body_digest=digest(body.model_dump(mode="json", exclude_unset=True)),
    )
