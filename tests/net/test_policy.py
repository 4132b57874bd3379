"""The address policy, with a scripted resolver and a connector that dials nothing."""

from ipaddress import ip_address, ip_network

import pytest

from proofscan.model.settings import Settings
from proofscan.net.client import HttpClient
from proofscan.net.errors import AddressRefusedError, UnreachableError, UnresolvedError
from proofscan.net.messages import Request
from proofscan.net.policy import AddressPolicy

pytestmark = pytest.mark.anyio

PUBLIC = "11.0.0.1"
RANGES = """
    0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24
    224.0.0.0/3 ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/1
"""
REFUSED = [ip_network(cidr) for cidr in RANGES.split()]
EVERYTHING = (ip_network("0.0.0.0/0"), ip_network("::/0"))


class Network:
    """Answers each look-up with the next of `answers`, and opens no socket."""

    def __init__(self, *answers):
        self.answers, self.lookups, self.dialled = list(answers), [], []

    async def resolve(self, host):
        self.lookups.append(host)
        return self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]

    def connect(self, address, port):
        self.dialled.append((address, port))
        raise OSError("this network has no sockets")

    def policy(self, **fields):
        return AddressPolicy(resolver=self.resolve, connector=self.connect, **fields)

    async def get(self, url, **fields):
        async with HttpClient(self.policy(**fields)) as client:
            await client.send(Request("GET", url))


async def permits(address, port=80, **fields):
    try:
        await Network([address]).policy(**fields).vet("app.invalid", port)
    except AddressRefusedError:
        return False
    return True


@pytest.mark.parametrize("network", REFUSED, ids=str)
async def test_each_range_is_refused_to_its_edges_and_no_further(network):
    kind, first, last = type(network[0]), int(network[0]), int(network[-1])
    for number in (first - 1, first, last, last + 1):
        if 0 <= number < 2**network.max_prefixlen:
            outside = not any(kind(number) in each for each in REFUSED)
            assert await permits(str(kind(number))) is outside, kind(number)


@pytest.mark.parametrize(
    "address",
    [
        "::ffff:127.0.0.1",
        "::ffff:100.64.0.1",
        "::127.0.0.1",
        "64:ff9b::7f00:1",
        "2002:7f00:1::",
        "fec0::1",
        "fe80::1%eth0",
        "192.0.0.192",
        "not an address",
    ],
)
async def test_disguised_addresses_are_refused(address):
    assert not await permits(address)


async def test_a_mapped_public_address_is_unwrapped():
    assert await Network([f"::ffff:{PUBLIC}"]).policy().vet("app.invalid", 80) == [
        ip_address(PUBLIC)
    ]


@pytest.mark.parametrize(
    "address",
    ["169.254.169.254", "::ffff:169.254.170.2", "fd00:ec2::254", "fe80::1", "0.0.0.0", "::"],
)
async def test_no_setting_opens_link_local_or_unspecified_addresses(address):
    assert not await permits(
        address, allowed_networks=EVERYTHING, authorized=frozenset({("app.invalid", 80)})
    )


async def test_allowances_reach_only_what_they_name():
    assert await permits("10.1.0.1", allowed_networks=(ip_network("10.1.0.0/16"),))
    assert not await permits("10.2.0.1", allowed_networks=(ip_network("10.1.0.0/16"),))
    assert await permits("10.2.0.1", authorized=frozenset({("app.invalid", 80)}))
    assert not await permits("10.2.0.1", 81, authorized=frozenset({("app.invalid", 80)}))


async def test_the_services_own_ports_are_refused_on_every_loopback_address(monkeypatch):
    monkeypatch.setenv("AWS_LAMBDA_RUNTIME_API", "127.0.0.1:9123")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:5123")
    ports = AddressPolicy.of_service(Settings.model_construct()).internal_ports
    assert {9123, 5123} <= ports
    for address in ("127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"):
        assert not await permits(address, 9123, allowed_networks=EVERYTHING, internal_ports=ports)
        assert await permits(address, 8000, allowed_networks=EVERYTHING, internal_ports=ports)


@pytest.mark.parametrize("answers", [[PUBLIC, "10.0.0.1"], ["::1", PUBLIC]])
async def test_one_bad_answer_refuses_all_and_is_not_disclosed(answers):
    network = Network(answers)
    with pytest.raises(AddressRefusedError) as refusal:
        await network.get("http://app.invalid/?secret")
    assert network.dialled == []
    assert not [text for text in (*answers, "secret") if text in str(refusal.value)]


async def test_a_name_that_rebinds_is_looked_up_once_and_the_vetted_address_dialled():
    network = Network([PUBLIC], ["10.0.0.1"])
    with pytest.raises(UnreachableError):
        await network.get("https://app.invalid/")
    assert (network.lookups, network.dialled) == (["app.invalid"], [(PUBLIC, 443)])
    with pytest.raises(AddressRefusedError):
        await network.get("https://app.invalid/")
    assert network.dialled == [(PUBLIC, 443)]


@pytest.mark.parametrize(
    "host",
    [
        "10.0.0.1",
        "10.0.0.1.",
        "[::1]",
        "[::ffff:a00:1]",
        "[fe80::1%25eth0]",
        "167772161",
        "0xa.1",
        "10.1",
        "012.0.0.1",
        "１０.0.0.1",
        "user@app.invalid",
        "app.invalid:0",
        "app.invalid\t",
    ],
)
async def test_a_private_or_oddly_written_host_reaches_neither_resolver_nor_connector(host):
    network = Network([PUBLIC])
    with pytest.raises(AddressRefusedError):
        await network.get(f"http://{host}/")
    assert (network.lookups, network.dialled) == ([], [])


async def test_proxy_variables_are_ignored(monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, "http://proxy.invalid:3128")
    network = Network([PUBLIC])
    with pytest.raises(UnreachableError):
        await network.get("http://app.invalid/")
    assert (network.lookups, network.dialled) == (["app.invalid"], [(PUBLIC, 80)])


async def test_a_name_without_addresses_is_unresolved():
    with pytest.raises(UnresolvedError):
        await Network([]).get("http://app.invalid/")


async def test_a_raw_connection_is_vetted_and_tries_each_address():
    refused, reachable = Network(["10.0.0.1"]), Network(["2a00::1", PUBLIC])
    with pytest.raises(AddressRefusedError):
        await refused.policy().connect("app.invalid", 443)
    with pytest.raises(UnreachableError):
        await reachable.policy().connect("app.invalid", 443)
    assert (refused.dialled, reachable.dialled) == ([], [(PUBLIC, 443), ("2a00::1", 443)])
