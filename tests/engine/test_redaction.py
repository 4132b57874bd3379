import pytest

from proofscan.engine.running.redaction import Redactor
from proofscan.engine.state import ScanState
from proofscan.model.request import ScanRequest
from tests.engine.sites import XSS, search_site
from tests.support.scanning import scan

SITE = "http://app.invalid"


def redactor(**secrets):
    return Redactor(ScanRequest(target=SITE, **secrets), ScanState())


def with_password(password):
    return redactor(auth={"login_url": f"{SITE}/login", "username": "ada", "password": password})


@pytest.mark.parametrize("secret", ["ab12z", "qwxyz", "9731"])
@pytest.mark.parametrize("text", ["a={}", "Bearer%20{}", r"line\n{}", "user{}x"])
def test_a_short_token_is_masked_whatever_touches_it(secret, text):
    masking = redactor(auth={"token": secret})
    shown, masked = text.format(secret), text.format("[redacted]")
    assert masking.text(shown) == masked
    assert masking.address(f"{SITE}/{shown}?{shown}") == f"{SITE}/{masked}?{masked}"


def test_a_short_value_in_a_given_cookie_is_masked_unless_it_is_a_word():
    masking = redactor(auth={"header_name": "Cookie", "header_value": "sid=ab12z; seen=true"})
    assert masking.text("xab12z is true") == "x[redacted] is true"


def test_a_password_that_is_a_word_is_spared_in_paths_only():
    assert with_password("admin").address(f"{SITE}/admin?p=admin1") == f"{SITE}/admin?p=[redacted]1"


def test_a_tiny_secret_takes_neither_other_words_nor_the_mask_apart():
    masking = redactor(headers={"X-On": "1", "X-Word": "dact", "X-Key": "a-long-secret"})
    assert masking.text("1 of 12 a-long-secret") == "[redacted] of 12 [redacted]"


def test_a_secret_that_spells_the_host_leaves_findings_their_address():
    [finding] = scan(search_site(), XSS, headers={"X-Tenant": "127.0.0.1"}).findings
    assert finding.url.startswith("http://127.0.0.1:")
