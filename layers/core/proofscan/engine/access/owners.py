"""Whose an object is by its own word, for an API that neither lists nor creates it."""

from proofscan.engine.access.content import owners_named
from proofscan.engine.access.items import Item
from proofscan.engine.access.roles import Rank, names_of, rank_of
from proofscan.engine.access.views import USERS, other_than
from proofscan.engine.endpoint import Endpoint
from proofscan.engine.probes import SiteProbe
from proofscan.engine.users import User

_NEIGHBOURS = 3


async def objects_by_owner(probe: SiteProbe, item: Item) -> dict[User, dict[str, Endpoint]]:
    """The endpoint's own object and the next few, where one names a user of the scan as owner."""
    found: dict[User, dict[str, Endpoint]] = {user: {} for user in USERS}
    ranks = {await rank_of(probe, user) for user in USERS}
    if ranks == {Rank.HIGH}:
        return found
    names = {user: await names_of(probe, user) for user in USERS}
    first = item.parameter.value
    is_serial = first.isdecimal() and len(first) < 10
    nearby = [str(int(first) + step) for step in range(_NEIGHBOURS)] if is_serial else [first]
    for user in USERS:
        distinctive = names[user] - names[other_than(user)]
        for identifier in nearby if distinctive else ():
            request = item.request(identifier)
            if owners_named(await probe.fetch(request, user=user)) & distinctive:
                found[user][identifier] = request
    return found
