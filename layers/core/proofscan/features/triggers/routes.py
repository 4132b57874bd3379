"""`/triggers`: webhooks and rules."""

from fastapi import APIRouter

from proofscan.features.triggers import rule_routes, webhook_routes

router = APIRouter(prefix="/triggers", tags=["triggers"])
router.include_router(webhook_routes.router)
router.include_router(rule_routes.router)
