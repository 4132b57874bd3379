"""The optional parts of the installation."""

import importlib.util
from typing import Literal

from proofscan.model.errors import InvalidInputError

_TELLTALES = {"service": "aws_lambda_powertools", "local": "moto"}


def require_extra(extra: Literal["service", "local"], needed_by: str) -> None:
    if importlib.util.find_spec(_TELLTALES[extra]) is None:
        raise InvalidInputError(
            needed_by,
            f"needs the {extra} extra: install Proofscan again with [{extra}], "
            f"such as `pip install '.[{extra}]'` in its checkout",
        )
