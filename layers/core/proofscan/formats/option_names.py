"""The command line's names for the fields of a scan request."""

import re

_OPTION_OF_FIELD = {
    "target": "URL",
    "spec_url": "--openapi",
    "extra_origins": "--origin",
    "headers": "--header",
    "ca_certificate": "--ca-cert",
    "verify_tls": "--insecure",
    "time_budget_seconds": "--time-budget",
    "rate_limit": "--rate",
    "checks": "--check",
    "labels": "--label",
}
# Not as part of a path, a query or a word such as `basic-auth`.
_FIELD_IN_ADVICE = re.compile(
    r"(?<![^\s(`])(?:set (verify_tls) to false|((?:second_)?auth|logged_in_url|extra_origins"
    r"|headers|ca_certificate|time_budget_seconds|rate_limit|read_only))(?=[.,;)`]*(?:\s|$))"
)


def option_of(field: str) -> str:
    return _OPTION_OF_FIELD.get(field, f"--{field.replace('_', '-')}")


def naming_options(advice: str) -> str:
    """The engine's advice, which names request fields, for someone who typed options."""
    return _FIELD_IN_ADVICE.sub(
        lambda found: f"give {option_of(found[1])}" if found[1] else option_of(found[2]), advice
    )
