import asyncio

import aiohttp
from aiohttp import web

from proofscan.features.scans.callbacks import ScanCallbacks
from proofscan.local.shop import running_shop
from proofscan.model.settings import settings
from proofscan.workers import scan_slice
from tests.support.scans import start
from tests.support.servers import serving


def test_a_scan_cut_into_many_slices_finds_the_same(service, tenant, monkeypatch):
    def findings():
        scan_id = start(tenant.client, shop.url, checks=None, rate_limit=200)
        assert tenant.wait_for_scan(scan_id)["status"] == "completed"
        return scan_id, tenant.client.get(f"/reports/{scan_id}").json()["findings"]

    with running_shop() as shop:
        _, whole = findings()
        brief = settings().model_copy(update={"slice_seconds": 0.02})
        monkeypatch.setattr(scan_slice, "settings", lambda: brief)
        with service.recording() as calls:
            scan_id, sliced = findings()
    steps = [call for call in calls if call.operation == "Invoke" and scan_id in str(call)]
    assert len(steps) > 7
    assert [each["id"] for each in sliced] == [each["id"] for each in whole]


def test_a_target_that_fetches_our_callback_url_is_proved_to(service, tenant):
    async def site(request):
        url = request.query.get("url", "")
        if url.startswith(f"{service.url}/"):
            async with aiohttp.ClientSession() as session, session.get(url):
                pass
        page = f'<h1>Preview</h1><a href="/preview?url={request.url.origin()}/a.png">preview</a>'
        return web.Response(text=page, content_type="text/html")

    with serving(site) as url:
        scan_id = start(tenant.client, url, depth="standard", checks=["ssrf"])
        tenant.wait_for_scan(scan_id)
    (found,) = tenant.client.get(f"/reports/{scan_id}").json()["findings"]
    assert (found["cwe"], found["confidence"], found["parameter"]) == (918, "confirmed", "url")


def test_a_callback_for_no_scan_stores_nothing(tenant):
    callbacks = ScanCallbacks("0123456789abcdef")
    assert tenant.client.get(callbacks.url_for("abcdefgh")).status_code == 200
    assert not asyncio.run(callbacks.was_called("abcdefgh"))
