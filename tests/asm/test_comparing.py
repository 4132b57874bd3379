from datetime import timedelta

from proofscan.features.asm.comparing import Comparison
from proofscan.features.asm.models import AssetView
from proofscan.model.clock import now
from proofscan.model.surface import Certificate, HostSighting, Route, ServiceSighting

START = now()


class Watched:
    def __init__(self, **first):
        seen = {"first_seen": START, "last_seen": START}
        self.asset = AssetView(id="a", monitor_id="m", host="www.shop.test", **seen)
        self.look(**first)

    def look(self, day=0, certificate="a", routes=(), kind="page", status=200, **more):
        expires_at = START + timedelta(days=30)
        service = ServiceSighting(
            origin="https://www.shop.test",
            port=443,
            front_page_status=status,
            routes=[Route(route=route, url=route, kind=kind) for route in routes],
            certificate=Certificate(
                sha256=certificate, subject="", issuer="", names=[], expires_at=expires_at
            ),
            **more,
        )
        comparison = Comparison(self.asset, START + timedelta(days=day))
        sighting = HostSighting(host=self.asset.host, presence="present", services=[service])
        comparison.with_sighting(sighting, first=False)
        return [change.kind for change in comparison.changes]


def test_expiry_is_reported_once_from_fourteen_days_before():
    watched = Watched()
    assert [watched.look(day) for day in (15, 16, 17)] == [[], ["certificate_expiring"], []]


def test_certificates_that_take_turns_are_one_change():
    watched = Watched()
    assert [watched.look(certificate=each) for each in "bab"] == [["certificate_changed"], [], []]


def test_a_route_that_a_broken_crawl_missed_is_not_new():
    watched = Watched(routes=["/"], crawled_whole=False)
    assert watched.look(routes=["/", "/about"]) == []
    assert watched.look(routes=["/", "/about", "/jobs"]) == ["route_appeared"]


def test_behind_an_error_page_no_route_goes_but_an_admin_page_can_appear():
    watched = Watched(routes=["/", "/about"])
    assert [watched.look(status=404, missing_routes=["/about"]) for _ in range(2)] == [[], []]
    assert watched.look(status=404, routes=["/admin"], kind="admin") == ["route_appeared"]


def test_one_more_page_among_many_in_a_folder_is_content():
    watched = Watched(routes=[f"/wiki/{name}" for name in "abcd"])
    assert watched.look(routes=["/wiki/e"]) == []


def test_a_full_inventory_still_takes_an_admin_page_and_a_page_in_place_of_a_gone_one():
    watched = Watched(routes=[f"/page{number}" for number in range(80)])
    assert watched.look(routes=["/jobs"]) == []
    assert [watched.look(missing_routes=["/page7"]) for _ in range(2)] == [[], ["route_gone"]]
    assert watched.look(routes=["/jobs"]) == ["route_appeared"]
    assert watched.look(routes=["/admin"], kind="admin") == ["route_appeared"]


def test_long_routes_on_every_port_leave_the_host_room_in_its_item():
    long = [Route(route=f"/{number:0299}", url=f"/{number:0299}") for number in range(80)]
    services = [
        ServiceSighting(origin=f"http://a:{port}", port=port, front_page_status=200, routes=long)
        for port in range(1, 7)
    ]
    asset = AssetView(id="a", monitor_id="m", host="a", first_seen=START, last_seen=START)
    sighting = HostSighting(host="a", presence="present", services=services)
    Comparison(asset, START).with_sighting(sighting, first=True)
    assert 150_000 < len(asset.model_dump_json()) < 250_000
