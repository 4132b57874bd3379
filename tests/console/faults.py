"""What is wrong with a page: by axe, at the width of a phone, and with planted markup."""

from axe_playwright_python.sync_playwright import Axe

PHONE = {"width": 360, "height": 740}
DESK = {"width": 1280, "height": 800}


def _serious(page, **options):
    found = page.evaluate("options => axe.run(options)", {"resultTypes": ["violations"], **options})
    return [
        (page.url, violation["id"], node["html"][:200])
        for violation in found["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def faults_of(page):
    page.evaluate(Axe().axe_script)
    page.emulate_media(color_scheme="light")
    faults = _serious(page)
    page.emulate_media(color_scheme="dark")
    faults += _serious(page, runOnly=["color-contrast", "link-in-text-block"])
    page.set_viewport_size(PHONE)
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        faults.append((page.url, "wider than a phone"))
    page.set_viewport_size(DESK)
    if page.locator("[data-planted]").count():
        faults.append((page.url, "markup became an element"))
    return faults
