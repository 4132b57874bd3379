"""Which user a provider's word stands for, if any."""

from collections.abc import Callable
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr

from proofscan.aws.tables import auth_table
from proofscan.aws.writes import ConditionFailedError, commit
from proofscan.features.audit.log import audit_write
from proofscan.features.auth import accounts, invitations
from proofscan.features.auth.accounts import SsoIdentity
from proofscan.features.auth.invitations import Invitation
from proofscan.features.identity.users import User, find_user, user_key
from proofscan.features.sso.attempts import Intent
from proofscan.model.errors import ConflictError, ForbiddenError, NotAuthenticatedError
from proofscan.model.vocabulary import Role


@dataclass(frozen=True)
class ClaimedEmail:
    address: str
    verified: bool


def admit(
    org_id: int,
    identity: str,
    intent: Intent,
    default_role: Role | None,
    ask_email: Callable[[], ClaimedEmail | None],
) -> User:
    """An e-mail claim can name a new member. It never selects an existing one."""
    known = auth_table().get(accounts.identity_key(org_id, identity), SsoIdentity)
    if intent.linking_user_id and not (known and known.user_id == intent.linking_user_id):
        return _link(org_id, identity, intent.linking_user_id, intent.linking_epoch)
    if known and (user := find_user(org_id, known.user_id)):
        return user
    if intent.invitation_id:
        invitation = invitations.find_invitation(org_id, intent.invitation_id)
        if invitation is None or invitation.secret_hash != intent.invitation_hash:
            raise invitations.invalid_invitation()
        return _join_invited(invitation, identity)
    return _join_by_email(org_id, identity, ask_email(), default_role)


def _join_by_email(
    org_id: int, identity: str, email: ClaimedEmail | None, default_role: Role | None
) -> User:
    if email and email.verified and (found := invitations.invitation_to(org_id, email.address)):
        return _join_invited(found, identity)
    if default_role is None:
        raise ForbiddenError(
            "Ask an admin for an invitation and open its link. If you have a password here, "
            "log in with it and link your account",
            code="invitation_required",
        )
    if email is None:
        raise ForbiddenError(
            "The provider gave no e-mail address; ask an admin for an invitation",
            code="invitation_required",
        )
    user, writes = accounts.new_user(org_id, email.address, default_role, sso_identity=identity)
    entry = audit_write(org_id, user.actor, "member.joined", user.email, role=user.role, via="sso")
    try:
        commit(*writes, entry)
    except ConditionFailedError:
        raise ConflictError(
            f"{email.address} is already a member; log in with that account and link it",
            code="link_required",
        ) from None
    return user


def _join_invited(invitation: Invitation, identity: str) -> User:
    user, writes = accounts.new_user(
        invitation.org_id, invitation.email, invitation.role, sso_identity=identity
    )
    invitations.spend(invitation, writes)
    return user


def _link(org_id: int, identity: str, user_id: str, epoch: int | None) -> User:
    ended = NotAuthenticatedError("Your session has ended; log in and link again")
    if (user := find_user(org_id, user_id)) is None:
        raise ended
    unchanged = Attr("session_epoch").eq(epoch) & Attr("sso_identity").eq(user.sso_identity)
    claim = accounts.identity_write(org_id, identity, user.id)
    writes = [
        claim,
        auth_table().update(
            user_key(org_id, user.id), assign={"sso_identity": identity}, condition=unchanged
        ),
        audit_write(org_id, user.actor, "sso.linked", user.email),
    ]
    if user.sso_identity:
        writes.append(auth_table().delete(accounts.identity_key(org_id, user.sso_identity)))
    try:
        commit(*writes)
    except ConditionFailedError as error:
        if claim in error.failed:
            raise ConflictError(
                "That account at the provider is linked to another member", code="identity_in_use"
            ) from None
        raise ended from None
    return user
