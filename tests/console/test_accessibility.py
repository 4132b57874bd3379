"""Every page in a browser: axe, the width of a phone, and markup that must not run."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.console.furnishing import FORMS, TABS, furnish
from tests.console.steps import expect_heading

PHONE = {"width": 360, "height": 740}
DESK = {"width": 1280, "height": 800}
SHARES = 3


def serious(page, **options):
    found = page.evaluate("options => axe.run(options)", {"resultTypes": ["violations"], **options})
    return [
        (page.url, violation["id"], node["html"][:200])
        for violation in found["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def faults_of(page):
    page.evaluate(Axe().axe_script)
    page.set_viewport_size(DESK)
    page.emulate_media(color_scheme="light")
    faults = serious(page)
    page.emulate_media(color_scheme="dark")
    faults += serious(page, runOnly=["color-contrast", "link-in-text-block"])
    page.set_viewport_size(PHONE)
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        faults.append((page.url, "wider than a phone"))
    if page.locator("[data-planted]").count():
        faults.append((page.url, "markup became an element"))
    return faults


@pytest.mark.parametrize("share", range(SHARES))
def test_no_page_has_a_serious_fault(admin_page, service, tenant, share):
    faults = []

    for path in (furnish(service, tenant) + TABS + FORMS)[share::SHARES]:
        assert admin_page.goto(path).ok, path
        faults += faults_of(admin_page)

    assert faults == []


def test_the_login_page_has_none(page):
    page.goto("/login")
    expect_heading(page, "Log in")

    assert faults_of(page) == []


def test_a_dialog_works_by_keyboard_alone(admin_page):
    page = admin_page
    page.goto("/organization/keys")

    for key in ("Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    assert faults_of(page) == []
    page.keyboard.type("Pipeline\n")

    expect_heading(page, "Your new API key")
