"""What a team keeps besides: owners, comments, policies, a tracker and a one-time code."""

import pyotp

from tests.contract.furnishing import MEMBER

GUARDED = {"email": "guarded@example.com", "password": "a third password for tests only"}
TRACKER_TOKEN = "the-tracker-token-for-tests-only"
HEADERS = {"X-Team": "a-header-for-tests-only"}
OWNERSHIP = {"assignee": MEMBER["email"], "ticket_url": "https://tracker.invalid/SEC-1"}
COMMENT = "Planned for spring."


def furnish_for_a_team(client, site, ids):
    """Goes on from `furnish`, and gives more ids and secrets."""

    def send(method, path, **body):
        answer = client.request(method, path, json=body)
        assert answer.is_success, answer.text
        return answer.json()

    org = f"/orgs/{ids['org_id']}"
    findings = client.get("/security/findings").json()["items"]
    owned = next(each["id"] for each in findings if each["id"] != ids["finding_id"])
    send("PATCH", f"/security/findings/{owned}", **OWNERSHIP)
    send("POST", f"/security/findings/{owned}/comments", text=COMMENT)
    invitation = send("POST", f"{org}/invitations", email=GUARDED["email"], role="viewer")
    send(
        "POST", "/auth/invitations/accept", token=invitation["token"], password=GUARDED["password"]
    )
    secret = send("POST", "/auth/one-time-code/setup", **GUARDED)["secret"]
    guard = send("POST", "/auth/one-time-code/confirm", **GUARDED, code=pyotp.TOTP(secret).now())
    key = {"name": "Elsewhere", "scopes": ["reports:read"], "projects": ["another"]}
    tracker = {"format": "github", "url": f"{site.url}/acme/shop"}
    hook = {"url": f"{site.url}/hook", "events": ["finding.fixed"], "headers": HEADERS}
    return {
        "owned_finding_id": owned,
        "due_days": send("PUT", f"{org}/due-days", critical=2, high=9, medium=40, low=80, info=99),
        "policy": send("PUT", f"{org}/policy", note_required=True),
        "code_secret": secret,
        "recovery_code": guard["recovery_codes"][0],
        "project_key": send("POST", f"{org}/api-keys", **key)["key"],
        "tracker_id": send(
            "POST", "/triggers/webhooks", **tracker, tracker={"token": TRACKER_TOKEN}
        )["id"],
        "headed_webhook_id": send("POST", "/triggers/webhooks", **hook)["id"],
    }
