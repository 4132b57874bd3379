"""The shape of every list, and the ways of cutting one into pages."""

from collections.abc import Callable, Sequence
from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, Field

from proofscan.model.errors import InvalidInputError

T = TypeVar("T")

# Lambda answers at most 6 MB, after escaping the body once more.
PAGE_BYTES = 2_500_000

PageSize = Annotated[int, Field(ge=1, le=200)]
Cursor = Annotated[str | None, Field(max_length=4000, description="The last `next_cursor`.")]


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


class Paging(BaseModel):
    """The query parameters of every list."""

    limit: PageSize = 50
    cursor: Cursor = None


def page_of(items: Sequence[T], limit: int, cursor: str | None) -> Page[T]:
    """For a list that is worked out anew for each request. Its cursor is a position."""
    if cursor and not cursor.isdecimal():
        raise InvalidInputError("cursor", "is not a cursor of this list")
    first = int(cursor or 0)
    end = first + limit
    return Page(items=list(items[first:end]), next_cursor=str(end) if end < len(items) else None)


def page_that_fits(read_page: Callable[[int], Page[T]], limit: int) -> Page[T]:
    """For items that can be long: reads again with a lower limit until one answer holds them."""
    page = read_page(limit)
    while len(page.items) > 1 and len(page.model_dump_json().encode()) > PAGE_BYTES:
        page = read_page(len(page.items) // 2)
    return page
