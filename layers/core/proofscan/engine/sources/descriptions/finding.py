"""Loads the description that the scan was given, or finds one, and has its operations explored."""

from contextlib import suppress
from functools import partial
from itertools import takewhile

from proofscan.engine.messages.errors import ScanHaltedError, Skip, UnansweredError
from proofscan.engine.parsing.graphql_calls import is_named_graphql
from proofscan.engine.runtime.run import Run
from proofscan.engine.sources.descriptions import loading
from proofscan.engine.sources.graphql.finding import aim_at_api, introspected, take_as_given
from proofscan.engine.sources.operations.intake import ApiDiscovery
from proofscan.engine.sources.operations.model import ApiDocument
from proofscan.engine.sources.operations.running import explore
from proofscan.model.errors import InvalidInputError, ProofscanError
from proofscan.model.report import UNUSABLE_DOCUMENT
from proofscan.net.errors import NetError
from proofscan.net.messages import Response

USUAL_PATHS = (
    "openapi.json",
    "openapi.yaml",
    "swagger.json",
    "swagger.yaml",
    "api/openapi.json",
    "api/swagger.json",
    "api/schema/",
    "api-docs",
    "api-json",
    "v3/api-docs",
    "v2/api-docs",
    "swagger/v1/swagger.json",
    "openapi/v1.json",
)
_MOST_LINKED = 5
# Few, since each may be a large document.
_DOWNLOADS_AT_ONCE = 5


class DescriptionSource:
    """Looks before the crawl, and again whenever the crawl has come upon a document."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._store = run.state.stores.setdefault("openapi", {})

    def has_more(self) -> bool:
        linked = len(self._run.state.frontier.documents)
        return not self._store.get("explored") and self._store.get("linked") != linked

    async def gather(self) -> None:
        api = ApiDiscovery(self._run)
        try:
            await _discover_api(api)
        except ProofscanError as error:
            cause = "The OpenAPI document is unavailable." if api.met_outage else UNUSABLE_DOCUMENT
            raise ScanHaltedError(f"{cause} {error.detail}") from None
        self._store["linked"] = len(api.documents)
        self._run.progressed()


async def document_before_login(run: Run) -> ApiDocument | None:
    """The scan's document, if it can be had without a login. Nothing of it is kept."""
    api = ApiDiscovery(run)
    with suppress(ProofscanError):
        if api.spec_path or api.request.spec_url or api.request.spec is not None:
            return await _given_document(api)
    for path in USUAL_PATHS:
        with suppress(ProofscanError):
            return await _download(api, api.base_url + path, in_scope_only=True)
    return None


async def _discover_api(api: ApiDiscovery) -> None:
    store = api.store("openapi")
    given = bool(api.spec_path or api.request.spec_url) or api.request.spec is not None
    describe = partial(_given_description if given else _published_document, api)
    store["explored"] = await explore(api, store, describe, is_needed=given, is_found=not given)


async def _given_description(api: ApiDiscovery) -> ApiDocument:
    try:
        document = await _given_document(api)
    except InvalidInputError:
        # A GraphQL API has no document at its address, but may describe itself when asked.
        address = (api.request.spec_url or "").partition("?")[0]
        if not (is_named_graphql(address) and (live := await introspected(api, address, []))):
            raise
        take_as_given(api, address)
        return live
    if document.format == "graphql":
        await aim_at_api(api, document)
    else:
        # A recording's GraphQL calls are that source's, which may get the whole schema.
        document.operations = [each for each in document.operations if not each.graphql]
        api.hand_on(document)
    return document


async def _given_document(api: ApiDiscovery) -> ApiDocument:
    site = loading.site_of(api.request, api.request.target)
    if api.spec_path:
        return await loading.from_file(api.spec_path, site)
    if api.request.spec is not None:
        return await loading.from_inline(api.request.spec, site)
    return await _download(api, api.request.spec_url or "")


async def _published_document(api: ApiDiscovery) -> ApiDocument | None:
    tried = api.store("openapi").setdefault("tried", [])
    bases = [api.base_url, *(f"{origin}/" for origin in api.request.extra_origins)]
    linked = api.documents[:_MOST_LINKED]
    urls = dict.fromkeys([*linked, *(base + path for base in bases for path in USUAL_PATHS)])
    found: dict[str, ApiDocument] = {}

    async def look_at(url: str) -> None:
        try:
            document = await _download(api, url, in_scope_only=True)
        except InvalidInputError as error:
            if url in linked:
                api.note(f"The OpenAPI document at {url} is not used: {error.errors[0].message}.")
        else:
            if document.format == "openapi":
                found[url] = document
                return
        tried.append(url)

    untried = [url for url in urls if url not in tried and api.in_scope(url)]
    await api.each(takewhile(lambda _: not found, untried), look_at, _DOWNLOADS_AT_ONCE)
    if (first := next((url for url in untried if url in found), None)) is None:
        return None
    api.note(f"The operations of the OpenAPI document at {first} were added to the scan.")
    return found[first]


async def _download(api: ApiDiscovery, url: str, *, in_scope_only: bool = False) -> ApiDocument:
    async def fetch(address: str, most: int) -> Response:
        if in_scope_only and not api.in_scope(address):
            raise NetError("it leads out of the scan's scope")
        try:
            return (await api.fetch_document(address, most)).response
        except (Skip, UnansweredError) as error:
            raise NetError(str(error)) from None

    return await loading.from_url(url, loading.site_of(api.request, api.request.target), fetch)
