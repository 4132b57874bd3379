"""Who may see and who may change triggers."""

from typing import Annotated

from proofscan.features.identity.access import requires
from proofscan.features.identity.caller import Caller
from proofscan.features.identity.plans import Feature
from proofscan.model.vocabulary import Role

Reader = Annotated[Caller, requires(Role.VIEWER, feature=Feature.TRIGGERS)]
Manager = Annotated[Caller, requires(Role.ADMIN, feature=Feature.TRIGGERS)]
