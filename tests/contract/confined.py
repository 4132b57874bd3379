"""The local service in a process of its own, which can reach one site and look up no name.

What these tests leave behind (schedules, monitors, deliveries) ends with the process.
"""

import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from tests.deployment.tools import isolated
from tests.support.service import api_client

# Throwaway: it opens nothing but these tests' data folders.
ADMIN = {"email": "admin@example.com", "password": "a password for tests only"}


@contextmanager
def confined_service(data_dir, site, days_ahead=0):
    """Gives the service's URL. An empty folder gets an organization with `ADMIN`."""
    port = str(urlsplit(site).port)
    with subprocess.Popen(
        [sys.executable, "-m", __name__, data_dir, port, str(days_ahead)],
        cwd=Path(__file__).parents[2],
        env=isolated(PROOFSCAN_MONITOR_PORTS=port, PROOFSCAN_QUOTA_ENTERPRISE="100000"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, "the service did not start"
            yield url
            process.communicate(timeout=60)
        finally:
            process.kill()


@contextmanager
def logged_in(url, login=ADMIN):
    with api_client(url) as client:
        token = client.post("/auth/login", json=login).raise_for_status().json()["token"]
        client.headers["Authorization"] = f"Bearer {token}"
        yield client


def _serve(data_dir, site_port, days_ahead):
    import time_machine

    from proofscan.features.orgs.admin import all_organizations, create_organization
    from proofscan.local.service import running_service
    from tests.openapi.confined_service import confine

    confine(int(site_port))
    if int(days_ahead):
        time_machine.travel(timedelta(days=int(days_ahead))).start()
    with running_service(Path(data_dir), log_to_file=True) as service:
        if not next(all_organizations(), None):
            create_organization("Example team", "enterprise", **ADMIN)
        print(service.url, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
