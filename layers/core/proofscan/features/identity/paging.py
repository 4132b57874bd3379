"""The query parameters of a list."""

from typing import Annotated

from fastapi import Query

PageSize = Annotated[int, Query(ge=1, le=200)]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
