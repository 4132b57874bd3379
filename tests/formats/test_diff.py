from proofscan.formats.diff import compare
from tests.support.reports import finding, report


def test_a_missing_finding_is_fixed_only_if_it_was_retested():
    kept, mended, unseen, fresh = (finding(route) for route in ("/kept", "/mended", "/un", "/new"))
    moved = finding("/kept", origin="https://pr-2.example.com")
    diff = compare(report(moved, fresh), report(kept, mended, unseen), {mended.fingerprint})
    routes = {
        name: [each.route for each in getattr(diff, name)]
        for name in ("new", "fixed", "unchanged", "not_retested")
    }
    assert routes == {
        "new": ["/new"],
        "fixed": ["/mended"],
        "unchanged": ["/kept"],
        "not_retested": ["/un"],
    }
    assert diff.risk_change < 0
