import base64
import logging
from urllib.parse import quote

from proofscan.local.logs import logging_to
from proofscan.local.shop import running_shop
from tests.identity.answers import log_in, refresh
from tests.identity.forging_provider import CLIENT_SECRET
from tests.support.people import bearer, invite, new_email, new_password


def spellings(secret):
    """As it is, escaped, and inside base64 at each of the three alignments."""
    encoded = (base64.b64encode(b"x" * shift + secret.encode())[4:-4] for shift in range(3))
    return [secret.encode(), quote(secret, safe="").encode(), *encoded]


def use_accounts(client, tenant, provider):
    first, second, mistyped = new_password(), new_password(), new_password()
    invitation = invite(tenant, new_email())["token"]
    accepted = client.post(
        "/auth/invitations/accept", json={"token": invitation, "password": first}
    )
    change = {"current_password": first, "new_password": second}
    changed = client.post("/auth/password", json=change).raise_for_status().json()
    renewed = refresh(client, changed["refresh_token"]).json()
    client.post("/auth/logout", headers=bearer(renewed["token"])).raise_for_status()
    log_in(client, tenant, password=mistyped)
    log_in(client, tenant, email=f"{mistyped}@".lower() + "x")
    provider.connect(tenant, default_role="viewer").raise_for_status()
    provider.log_in(client, tenant).raise_for_status()
    ((_, exchange),) = provider.token_requests
    grants = (accepted.json(), changed, renewed)
    return [
        *(first, second, mistyped, mistyped.lower(), invitation, tenant.password, tenant.token),
        *(grant[name] for grant in grants for name in ("token", "refresh_token")),
        *(CLIENT_SECRET, exchange["code"], exchange["code_verifier"], client.cookies["svc_access"]),
    ]


def use_scans(tenant, shop):
    keyed, wall, token = tenant.key_client(), new_password(), new_password()
    hook = {"url": f"{shop.url}/hook", "events": ["scan.completed"]}
    webhook = tenant.client.post("/triggers/webhooks", json=hook).raise_for_status().json()
    scan = {"target": shop.url, "depth": "quick", "rate_limit": 0, "headers": {"X-Wall": wall}}
    playbook = scan | {"name": "Nightly", "auth": {"token": token}}
    tenant.client.post("/security/playbooks", json=playbook).raise_for_status()
    verdict = keyed.post("/webhook/scan", json=scan | {"auth": shop.auth(0)}).json()
    assert (verdict["status"], verdict["verdict"]) == ("completed", "fail")
    tenant.client.delete(f"/triggers/webhooks/{webhook['id']}")
    key = keyed.headers["X-Service-Key"]
    return [key.rpartition("_")[2], wall, token, shop.auth(0)["password"], webhook["secret"]]


def test_no_secret_is_stored_or_logged_in_the_clear(
    service, client, provider, make_tenant, tmp_path, caplog, capfd
):
    caplog.set_level(logging.INFO)
    # The test's own client logs what it asks for.
    caplog.set_level(logging.WARNING, "httpx")
    caplog.handler.setLevel(logging.INFO)
    log = tmp_path / "service.log"
    with logging_to(log), service.recording() as calls, running_shop() as shop:
        tenant = make_tenant()
        secrets = use_accounts(client, tenant, provider) + use_scans(tenant, shop)

    # The events of these two functions are the caller's own HTTP requests.
    sent = [
        call.parameters
        for call in calls
        if call.parameters.get("FunctionName") not in ("api", "stream")
    ]
    places = {
        # What was written and has been deleted since, such as checkpoints, counts too.
        "calls to AWS": repr(sent).encode(),
        "the data folder": b"".join(
            file.read_bytes() for file in service.data_dir.rglob("*") if file.is_file()
        ),
        "the logs": log.read_bytes() + (caplog.text + "".join(capfd.readouterr())).encode(),
    }
    assert tenant.email.encode() in places["calls to AWS"]
    assert tenant.email.encode() in places["the data folder"]
    assert b"Scan accepted" in places["the logs"]
    leaks = [
        (secret, place)
        for secret in secrets
        for place, content in places.items()
        if any(spelling in content for spelling in spellings(secret))
    ]
    assert leaks == []
