import pytest

from proofscan.model.errors import ProofscanError
from proofscan.model.settings import settings
from proofscan.model.urls import canonical_url


@pytest.mark.parametrize(
    ("given", "canonical"),
    [
        ("HTTP://Example.COM:80/a?b=c#d", "http://example.com/a?b=c"),
        ("https://example.com.:8443", "https://example.com:8443"),
        ("https://bücher.example/ü b", "https://xn--bcher-kva.example/%C3%BC%20b"),
        ("http://[0:0::1]:8000/%2e", "http://[::1]:8000/%2e"),
    ],
)
def test_canonical_form(given, canonical):
    assert canonical_url(given) == canonical


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("example.com", "http:// or https://"),
        ("file:///etc/passwd", "http:// or https://"),
        ("http://", "http:// or https://"),
        ("http://user:hunter2@example.com", "user name or password"),
        ("http://example.com\\@other.example", "user name or password"),
        ("http://example.com:99999", "host or port"),
        ("http://example.com/a\r\nX: y", "control characters"),
        ("http://[fe80::1%25eth0]/", "zone id"),
        ("http://2130706433/", "usual form"),
        ("http://0x7f.1/", "usual form"),
        ("http://127.1/", "usual form"),
        ("http://0177.0.0.1/", "usual form"),
        ("http://exa mple.com/", "host name"),
    ],
)
def test_refusals_name_the_cause_and_not_the_url(url, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        canonical_url(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("name", ["PROOFSCAN_QUOTA_PRO", "PROOFSCAN_ALLOWED_NETWORKS"])
def test_a_bad_setting_is_named(monkeypatch, name):
    monkeypatch.setenv(name, "plenty")
    with pytest.raises(ProofscanError, match=f"^{name}: "):
        settings.__wrapped__()
