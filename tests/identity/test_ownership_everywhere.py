from tests.identity.answers import audit, refusal
from tests.identity.furnished_tenant import FurnishedTenant
from tests.support.changed_settings import changed_settings
from tests.support.scans import held_site


def test_no_way_of_starting_work_gets_past_a_missing_proof(tenant, provider):
    with held_site(released=True) as site:
        ids = FurnishedTenant(tenant, site.url, provider)
        target = {"target": site.url}
        spec = {"openapi": "3.1.0", "info": {}, "paths": {"/": {"get": {"responses": {}}}}}
        starts = {
            "/pentest/scan-stream": target,
            "/security/scans": target,
            "/api-scanner/scans": target | {"spec": spec},
            "/asm/monitors": {"target": site.url.replace("127.0.0.1", "localhost")},
            f"/security/scans/{ids['scan_id']}/rerun": None,
            f"/security/findings/{ids['finding_id']}/retest": None,
            f"/security/playbooks/{ids['playbook_id']}/run": {},
        }
        site.requests.clear()

        with changed_settings(ownership="always"):
            answers = {path: tenant.client.post(path, json=body) for path, body in starts.items()}
            answers["gate"] = tenant.key_client().post("/webhook/scan", json=target)

    refusals = {path: refusal(answer) for path, answer in answers.items()}
    assert refusals == dict.fromkeys(answers, (403, "target_not_verified"))
    assert {request.path for request in site.requests} == {
        "/.well-known/proofscan-verification.txt"
    }
    assert len(audit(tenant, "scan.started")) == 1
