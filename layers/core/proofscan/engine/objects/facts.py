"""What the checks need to know of an operation. It travels with the endpoint, also to retests."""

from pydantic import BaseModel, Field

from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.mutation import Structured, mutate
from proofscan.engine.messages.parameters import Location, Parameter, parameters_of
from proofscan.engine.messages.users import User
from proofscan.engine.objects.records import Identifier

_KEY = "operation"


class ItemEndpoint(BaseModel):
    """An endpoint that acts on whichever object its `parameter` names."""

    endpoint: Endpoint
    parameter: str

    def insertion_point(self) -> Parameter | None:
        return next((p for p in parameters_of(self.endpoint) if p.name == self.parameter), None)

    def aimed_at(self, identifier: Identifier) -> Endpoint:
        point = self.insertion_point()
        if point is None:
            raise ValueError(f"{self.endpoint.route} has no parameter {self.parameter}")
        typed = point.location is Location.JSON
        return mutate(self.endpoint, point, Structured(identifier) if typed else str(identifier))


class Maker(BaseModel):
    """How one user creates an object of some kind, reads it back and deletes it."""

    create: Endpoint
    noun: str
    # Its route is the collection's own, so an id in its answer is the new object's.
    direct: bool
    parents: list[Identifier] = []
    listing: Endpoint | None = None
    reader: ItemEndpoint | None = None
    remover: ItemEndpoint | None = None


class Facts(BaseModel):
    secured: bool = False
    # That comes from the document as a whole, which may well cover public operations too.
    inherits_security: bool = False
    credential_names: list[str] = Field(default_factory=list)
    may_forbid: bool = False
    for_higher_role: bool = False
    for_owner: bool = False
    creates: bool = False
    # It changes the object that `identifier` names, which the scan created for it.
    changes: bool = False
    identifier: str | None = None
    noun: str = ""
    # The users who created the object that their request names.
    created_by: list[User] = Field(default_factory=list)
    # The same operation with the second user's objects.
    twin: Endpoint | None = None
    # A read without its optional filters.
    unfiltered: Endpoint | None = None
    makers: dict[User, Maker] = Field(default_factory=dict)
    writable: list[str] = Field(default_factory=list)
    read_only: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, endpoint: Endpoint) -> "Facts":
        """Crawled endpoints have none to speak of."""
        return cls.model_validate(endpoint.extra.get(_KEY, {}))

    def attached_to(self, endpoint: Endpoint) -> Endpoint:
        extra = {_KEY: self.model_dump(mode="json", exclude_defaults=True)}
        return endpoint.model_copy(update={"extra": extra})
