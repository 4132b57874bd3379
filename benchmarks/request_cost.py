"""Requests per parameter on the practice shop, at each depth.

Run: python -m benchmarks.request_cost
"""

import tempfile
from pathlib import Path

from benchmarks.detection.scanners import run_proofscan
from proofscan.local.shop import running_shop
from proofscan.model.coverage import CoverageStatus
from proofscan.model.vocabulary import Depth


def main() -> None:
    print(f"{'depth':<10}{'requests':>10}{'parameters':>12}{'each':>7}{'findings':>10}")
    for depth in Depth:
        with running_shop() as shop, tempfile.TemporaryDirectory() as folder:
            report = run_proofscan(shop.url, depth, Path(folder, "report.json"))
        requests = report.coverage.requests
        tested = sum(
            parameter.status is CoverageStatus.TESTED
            for route in report.coverage.routes
            for parameter in route.parameters
        )
        each = requests / tested
        print(f"{depth:<10}{requests:>10}{tested:>12}{each:>7.0f}{len(report.findings):>10}")


if __name__ == "__main__":
    main()
