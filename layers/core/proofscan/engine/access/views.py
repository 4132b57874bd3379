"""The scan's two users, and how each is named in a finding."""

from proofscan.engine.errors import Skip
from proofscan.engine.probes import SiteProbe
from proofscan.engine.users import User

USERS = (User.FIRST, User.SECOND)


def other_than(user: User) -> User:
    return User.SECOND if user is User.FIRST else User.FIRST


def require_two_users(probe: SiteProbe) -> None:
    if not probe.has_user(User.SECOND):
        raise Skip("needs a second user: give second_auth")
