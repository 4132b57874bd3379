"""Times the preview of OpenAPI documents, each in a fresh process, and reports its peak memory.

python -m benchmarks.spec_preview FILE...

Each file is served on loopback and previewed by URL, through the function behind
POST /api/v1/api-scanner/preview. Exits 1 if one takes 10 s or 500 MB.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from urllib.parse import quote

_MOST_SECONDS = 10
_MOST_MEGABYTES = 500


@dataclass(frozen=True)
class Measured:
    operations: int
    warnings: int
    seconds: float
    cpu_seconds: float
    megabytes: int


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        """The table is the only output."""


def _measure(url: str) -> Measured:
    """The clock starts before the imports, which a cold API function pays for too."""
    started = time.monotonic()
    os.environ["PROOFSCAN_ALLOWED_NETWORKS"] = "127.0.0.1/32"
    from proofscan.features.api_scanner.models import PreviewRequest
    from proofscan.features.api_scanner.preview import preview
    from proofscan.model.settings import settings
    from proofscan.net.policy import AddressPolicy

    result = preview(PreviewRequest(spec_url=url), AddressPolicy.of_service(settings()))
    result.model_dump_json()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Measured(
        len(result.operations),
        len(result.warnings),
        time.monotonic() - started,
        time.process_time(),
        peak // 1024,
    )


def _served_and_measured(path: Path) -> Measured:
    handler = partial(_QuietHandler, directory=str(path.parent))
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{quote(path.name)}"
        try:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                return pool.submit(_measure, url).result()
        finally:
            server.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.spec_preview", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    files: list[Path] = parser.parse_args().files
    if missing := [str(path) for path in files if not path.is_file()]:
        parser.error(f"no such file: {', '.join(missing)}")
    within_limits = True
    for path in files:
        measured = _served_and_measured(path)
        print(
            f"{path.name}: {path.stat().st_size / 1e6:.1f} MB, {measured.operations:,} operations, "
            f"{measured.warnings} warnings, {measured.seconds:.1f} s "
            f"({measured.cpu_seconds:.1f} s of CPU), {measured.megabytes} MB of memory"
        )
        within_limits &= measured.seconds < _MOST_SECONDS and measured.megabytes < _MOST_MEGABYTES
    sys.exit(0 if within_limits else 1)


if __name__ == "__main__":
    main()
