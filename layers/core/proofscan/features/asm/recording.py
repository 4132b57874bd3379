"""Entering a whole run into the inventory, the change feed and the findings. Safe to repeat."""

from collections.abc import Iterator, Sequence

from proofscan.aws.writes import commit
from proofscan.engine.surface.dangling import dangling_finding, dangling_fingerprint
from proofscan.features.asm import store
from proofscan.features.asm.comparing import Comparison
from proofscan.features.asm.memory import Memory, Progress, save_memory
from proofscan.features.asm.models import Asset, ChangeView, Monitor, Run
from proofscan.features.asm.runs import end_run
from proofscan.features.findings.ledger import record
from proofscan.features.findings.observation import Observation
from proofscan.features.findings.store import namespace_of
from proofscan.features.outbox.events import (
    ChangeKind,
    EventKind,
    OutboxEvent,
    SurfaceChange,
    announce,
    event_write,
)
from proofscan.model.clock import now
from proofscan.model.finding import Finding, Totals
from proofscan.model.ids import derived_id
from proofscan.model.risk import risk_score
from proofscan.model.surface import HostSighting, Presence
from proofscan.model.vocabulary import ScanStatus

# Each takes two items of a transaction's hundred.
_CHANGES_PER_COMMIT = 45


def record_run(monitor: Monitor, run: Run, progress: Progress) -> None:
    assets = {asset.host: asset for asset in store.all_assets(run.org_id, monitor.id)}
    for sighting in progress.sightings.values():
        asset = assets.get(sighting.host)
        if asset or sighting.presence is Presence.PRESENT:
            for seen in _observations(monitor, run, sighting, asset):
                record(seen)
            if asset is None or asset.run_id != run.id:
                assets[sighting.host] = _update(monitor, run, progress, sighting, asset)
    save_memory(run, _remembered(progress))
    end_run(
        run,
        status="completed",
        hosts=sum(not asset.gone for asset in assets.values()),
        changes=sum(asset.changes_in_run for asset in assets.values() if asset.run_id == run.id),
        notes=progress.notes,
    )


def _update(
    monitor: Monitor, run: Run, progress: Progress, sighting: HostSighting, known: Asset | None
) -> Asset:
    asset = known or Asset(
        id=derived_id("asset", monitor.id, sighting.host),
        org_id=run.org_id,
        monitor_id=monitor.id,
        host=sighting.host,
        run_id=run.id,
        first_seen=now(),
        last_seen=now(),
    )
    comparison = Comparison(asset, now())
    comparison.with_sighting(sighting, first=known is None)
    quiet = run.baseline or (known is None and not _could_have_been_seen(sighting.host, progress))
    # An expiry is reported once, and needs action whether or not there is a run to compare with.
    news = (c for c in comparison.changes if not quiet or c.kind is ChangeKind.CERTIFICATE_EXPIRING)
    changes = [_in_feed(run, asset, each) for each in news]
    asset.run_id, asset.changes_in_run = run.id, len(changes)
    asset.revision += 1
    # The asset goes with the last of its changes, so that a crash before it loses none.
    for start in range(0, len(changes) + 1, _CHANGES_PER_COMMIT):
        batch = changes[start : start + _CHANGES_PER_COMMIT]
        events = [_change_event(monitor, run, change) for change in batch]
        commit(
            store.run_is_current(run),
            *(store.change_write(run.org_id, change) for change in batch),
            *map(event_write, events),
            *([store.asset_write(asset)] if len(batch) < _CHANGES_PER_COMMIT else []),
        )
        announce(events)
    return asset


def _could_have_been_seen(host: str, progress: Progress) -> bool:
    before = progress.before
    if host in before.absent:
        return True
    return host not in before.unresolved and bool(progress.names[host] & before.sources_heard)


def _remembered(progress: Progress) -> Memory:
    def names(presence: Presence) -> set[str]:
        return {host for host, each in progress.sightings.items() if each.presence is presence}

    before, unresolved = progress.before, names(Presence.UNKNOWN)
    return Memory(
        unresolved=unresolved,
        sources_heard=before.sources_heard | progress.sources_heard,
        absent=names(Presence.ABSENT) | (before.absent & unresolved),
        wildcard_answers=before.wildcard_answers,
    )


def _in_feed(run: Run, asset: Asset, change: SurfaceChange) -> ChangeView:
    # From the asset's revision, so that a later run that finds the same change repeats its id.
    change_id = derived_id("chg", asset.id, asset.revision, change.kind, change.description)
    return ChangeView(
        **dict(change), id=change_id, monitor_id=run.monitor_id, run_id=run.id, at=now()
    )


def _event(run: Run, kind: EventKind, subject: str, target: str, project: str) -> OutboxEvent:
    return OutboxEvent(
        id=derived_id("evt", kind, subject),
        org_id=run.org_id,
        kind=kind,
        scan_id=run.id,
        monitor_id=run.monitor_id,
        target=target,
        project=project,
        status=ScanStatus.COMPLETED,
    )


def _change_event(monitor: Monitor, run: Run, change: ChangeView) -> OutboxEvent:
    fallback = monitor.target if monitor.kind == "origin" else f"https://{change.host}"
    target = change.origin or fallback
    event = _event(run, EventKind.SURFACE_CHANGED, change.id, target, target)
    return event.model_copy(update={"change": SurfaceChange(**dict(change))})


def _observations(
    monitor: Monitor, run: Run, sighting: HostSighting, known: Asset | None
) -> Iterator[Observation]:
    def observation(
        target: str, project: str, findings: Sequence[Finding], clean: set[str]
    ) -> Observation:
        notice = _event(run, EventKind.FINDING_CONFIRMED, f"{run.id} {target}", target, project)
        so_far = {"totals": Totals.of(findings), "risk_score": risk_score(findings, [])}
        return Observation(
            notice.model_copy(update=so_far), "monitor", run.started_at, findings, clean
        )

    for service in sighting.services:
        yield observation(service.origin, service.origin, service.findings, service.clean)
    target = f"https://{sighting.host}"
    if sighting.dangling:
        found = dangling_finding(sighting, namespace_of(run.org_id, monitor.target))
        yield observation(target, monitor.target, [found], set())
    elif known and known.dangling and sighting.presence is not Presence.UNKNOWN:
        yield observation(target, monitor.target, [], {dangling_fingerprint(sighting.host)})
