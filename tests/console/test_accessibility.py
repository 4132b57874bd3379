"""Every page in a browser: axe, the width of a phone, and markup that must not run."""

import pytest

from tests.console.faults import faults_of
from tests.console.furnishing import FORMS, TABS, furnish
from tests.console.steps import expect_heading


@pytest.mark.timeout(900)
def test_no_page_has_a_serious_fault(admin_page, service, tenant):
    faults = []

    for path in furnish(service, tenant) + TABS + FORMS:
        assert admin_page.goto(path).ok, path
        faults += faults_of(admin_page)

    assert faults == []


def test_the_login_page_has_none_until_one_is_planted(page):
    page.goto("/login")
    expect_heading(page, "Log in")

    assert faults_of(page) == []
    page.evaluate("document.querySelector('#password .primary').textContent = ''")
    assert [fault[1] for fault in faults_of(page)] == ["button-name"]


def test_a_dialog_works_by_keyboard_alone(admin_page):
    page = admin_page
    page.goto("/organization/keys")

    for key in ("Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    assert faults_of(page) == []
    page.keyboard.type("Pipeline\n")

    expect_heading(page, "Your new API key")
