"""How far each depth crawls."""

from dataclasses import dataclass

from proofscan.model.vocabulary import Depth

# A route with this many ids shows records. With fewer, each may be a page of its own.
MOST_MEMBERS = 20


@dataclass(frozen=True)
class CrawlLimits:
    pages: int
    # Addresses that differ only in ids or values: how many in a row may show nothing new.
    variants: int
    # The same for addresses that differ in a name, each of which may be a handler of its own.
    siblings: int
    # Differently built pages on one route that are each probed.
    layouts: int
    # Requests to one handler, each with other inputs beside it, in which a parameter is probed.
    mixes: int
    # Look-alike siblings that are probed on behalf of the rest.
    samples: int
    # Alike pages without inputs on which undeclared cookies and headers are looked for.
    screened: int
    # Routes below an object, as `/{name}/issues` is, on which that object's name is probed.
    below: int
    # Variants of a form that writes on which each of its fields is probed.
    writes: int = 1


LIMITS = {
    Depth.QUICK: CrawlLimits(
        pages=600, variants=3, siblings=60, layouts=1, mixes=1, samples=2, screened=0, below=3
    ),
    Depth.STANDARD: CrawlLimits(
        pages=6000, variants=12, siblings=250, layouts=3, mixes=2, samples=3, screened=30, below=25
    ),
    Depth.DEEP: CrawlLimits(
        pages=30_000,
        variants=100,
        siblings=2000,
        layouts=6,
        mixes=6,
        samples=10,
        screened=300,
        below=500,
        writes=3,
    ),
}
