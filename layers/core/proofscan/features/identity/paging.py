"""The fields of `Paging`, for a route that takes them as parameters beside others."""

from typing import Annotated

from proofscan.model.paging import Paging

PageSize = Annotated[int, Paging.model_fields["limit"]]
Cursor = Annotated[str | None, Paging.model_fields["cursor"]]
