"""The local service with two organizations, in a process that can reach only given sockets.

A scan of the service makes it fetch URLs, look up names and deliver webhooks, all of them made up
by the scanner. The hook below refuses every look-up, and every connection but those to the
process's own listeners and to the one site that the test serves.

    python -m tests.openapi.confined_service DATA_DIR SITE_PORT PASSWORD
"""

import socket
import sys
import weakref
from pathlib import Path

LOOPBACK = "127.0.0.1"
LOOK_UPS = ("socket.getaddrinfo", "socket.gethostby")
EMAILS = ("admin@first.example.com", "admin@second.example.com")


def confine(site_port):
    own = weakref.WeakSet()

    def is_allowed(address):
        listening = {each.getsockname()[:2] for each in list(own) if each.fileno() >= 0}
        return address[:2] in {(LOOPBACK, site_port), *listening}

    def hook(event, arguments):
        if event == "socket.bind" and arguments[1][0] == LOOPBACK:
            own.add(arguments[0])
        elif event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
            if arguments[1] is not None and not is_allowed(arguments[1]):
                raise PermissionError("the test confines this process")
        elif event.startswith(LOOK_UPS) and arguments[0] != LOOPBACK:
            raise socket.gaierror(socket.EAI_NONAME, "the test confines this process")

    sys.addaudithook(hook)


def main(data_dir, site_port, password):
    confine(int(site_port))
    from proofscan.features.orgs.admin import create_organization
    from proofscan.local.service import running_service

    with running_service(Path(data_dir), log_to_file=True) as service:
        for email in EMAILS:
            create_organization(email.partition("@")[2], "enterprise", email, password)
        print(service.url, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
