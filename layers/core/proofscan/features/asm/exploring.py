"""The looking part of a run: which names to look at, and looking at them a slice at a time."""

import asyncio
import time
from collections.abc import Awaitable, Iterable, Sequence

from proofscan.engine.surface import names
from proofscan.engine.surface.looking import Lookout
from proofscan.engine.surface.resolving import Wildcards
from proofscan.features.asm.memory import NameSource, Progress
from proofscan.features.asm.models import Asset, Monitor
from proofscan.features.findings.store import namespace_of
from proofscan.features.identity.organizations import Organization, address_policy
from proofscan.model.settings import settings
from proofscan.model.surface import HostSighting, Presence
from proofscan.model.urls import origin_of
from proofscan.net.dns import DnsClient
from proofscan.net.errors import NetError
from proofscan.net.tls import TlsOptions

MOST_NAMES = 1000
_HOSTS_AT_ONCE = 12
_ATTESTING = {NameSource.DNS_RECORDS, NameSource.CERTIFICATE_LOGS, NameSource.CERTIFICATES}


class Exploration:
    def __init__(
        self, org: Organization, monitor: Monitor, assets: Sequence[Asset], progress: Progress
    ) -> None:
        self._monitor = monitor
        self._progress = progress
        self._assets = {asset.host: asset for asset in assets}
        dns = DnsClient(settings().dns_servers)
        self._lookout = Lookout(
            policy=address_policy(org),
            dns=dns,
            wildcards=Wildcards(dns, progress.before.wildcard_answers),
            ports=settings().monitor_ports,
            tls=TlsOptions(monitor.verify_tls, monitor.ca_certificate),
            namespace_of=lambda origin: namespace_of(org.id, origin),
            known_routes={
                service.origin: service.routes for asset in assets for service in asset.services
            },
        )

    async def gather_names(self) -> None:
        target = self._monitor.target
        if self._monitor.kind == "origin":
            self._add([origin_of(target).host], NameSource.INVENTORY)
            return
        self._add([target, *self._assets], NameSource.INVENTORY)
        self._add(names.usual_names(target), NameSource.USUAL_NAMES)
        await self._ask(NameSource.DNS_RECORDS, names.names_in_records(self._lookout.dns, target))
        if self._monitor.certificate_transparency:
            search = settings().certificate_search_url
            logged = names.names_in_certificate_logs(self._lookout.policy, search, target)
            await self._ask(NameSource.CERTIFICATE_LOGS, logged)

    async def look_for(self, seconds: float) -> None:
        """Begins no host after `seconds`, and finishes those begun."""
        ends = time.monotonic() + seconds
        looking: dict[str, asyncio.Task[HostSighting]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                fresh = [name for name in self._progress.waiting if name not in looking]
                for name in fresh[: _HOSTS_AT_ONCE - len(looking)]:
                    looking[name] = group.create_task(self._look_at(name))
                if not looking:
                    return
                in_time = time.monotonic() < ends
                until = asyncio.FIRST_COMPLETED if in_time else asyncio.ALL_COMPLETED
                done, _ = await asyncio.wait(looking.values(), return_when=until)
                for task in done:
                    del looking[task.result().host]
                    self._keep(task.result())
                if not in_time:
                    return

    async def _look_at(self, name: str) -> HostSighting:
        if self._monitor.kind == "origin":
            return await self._lookout.look_at_origin(origin_of(self._monitor.target))
        known = self._assets.get(name)
        attested = bool(self._progress.names[name] & _ATTESTING or (known and known.wildcard))
        sighting = await self._lookout.look_at_host(name, self._monitor.target, attested=attested)
        if not attested and sighting.wildcard and self._progress.names[name] & _ATTESTING:
            # A certificate named it while it was being looked up.
            return await self._look_at(name)
        return sighting

    def _keep(self, sighting: HostSighting) -> None:
        self._progress.sightings[sighting.host] = sighting
        if sighting.presence is Presence.UNKNOWN:
            self._note("DNS did not answer for some names; they are left as they were.")
        if self._monitor.kind == "domain":
            self._add(sighting.names_in_certificates, NameSource.CERTIFICATES)
            self._add(sighting.names_in_links, NameSource.LINKS)
            aliased = names.names_within(self._monitor.target, [sighting.cname or ""])
            self._add(aliased, NameSource.DNS_RECORDS)

    async def _ask(self, source: NameSource, answer: Awaitable[set[str]]) -> None:
        try:
            self._add(await answer, source)
        except NetError as error:
            self._note(f"The run went on without {source}: {error}.")
        else:
            self._progress.sources_heard.add(source)

    def _add(self, found: Iterable[str], source: NameSource) -> None:
        progress = self._progress
        for name in sorted(found):
            if name not in progress.names and len(progress.names) >= MOST_NAMES:
                self._note(f"Only the first {MOST_NAMES:,} names were looked at.")
                continue
            progress.names.setdefault(name, set()).add(source)
            earlier = progress.sightings.get(name)
            dismissed = earlier and earlier.wildcard and earlier.presence is Presence.ABSENT
            if dismissed and source in _ATTESTING:
                del progress.sightings[name]

    def _note(self, text: str) -> None:
        if text not in self._progress.notes:
            self._progress.notes.append(text)
