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

    def look(self, day=0, certificate="a", routes=(), **more):
        expires_at = START + timedelta(days=30)
        service = ServiceSighting(
            origin="https://www.shop.test",
            port=443,
            front_page_status=200,
            routes=[Route(route=route, url=route) for route in routes],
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


def test_one_more_page_among_many_in_a_folder_is_content():
    watched = Watched(routes=[f"/wiki/{name}" for name in "abcd"])
    assert watched.look(routes=["/wiki/e"]) == []
