"""What every shape that callers send has in common."""

import re
from collections.abc import Mapping
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError

from proofscan.model.errors import InvalidInputError

M = TypeVar("M", bound=BaseModel)

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


class Input(BaseModel):
    """Refuses unknown fields, so that a misspelt option cannot be silently ignored."""

    # A length rule also makes pydantic refuse lone surrogates, which no store can encode.
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, str_max_length=32_000_000)


def validated(model: type[M], fields: Mapping[str, object]) -> M:
    """For input that no route has validated."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError.from_validation(error.errors()) from None


def single_line(text: str) -> str:
    if _CONTROL.search(text):
        raise ValueError("must not contain line breaks or control characters")
    return text


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(single_line),
]
