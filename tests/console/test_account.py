"""One-time codes in a browser, and the way to a second organization."""

from playwright.sync_api import expect

from tests.console.faults import faults_of
from tests.console.steps import enter, expect_heading, expect_refusal, press, revealed, submit
from tests.support.people import add_member, one_time_code


def log_in(page, person):
    enter(page, {"E-mail address": person.email, "Password": person.password})
    press(page, "Log in")


def type_the_first_code(page):
    expect(page.locator(".qr")).to_be_visible()
    secret = page.locator(".qr-key").inner_text().replace(" ", "")
    enter(page, {"Code from the app": one_time_code(secret)})
    assert faults_of(page) == []
    press(page, "Confirm")


def test_a_code_is_set_up_required_and_recovered(admin_page, tenant, complaints):
    page, member = admin_page, add_member(tenant)
    page.goto("/organization/account")
    press(page, "Set up a code")
    enter(page, {"Your password": tenant.password})
    press(page, "Continue")
    type_the_first_code(page)
    recovery_codes = revealed(page).split()
    page.goto("/organization")
    press(page, "Require them")
    submit(page, "Require them", page.locator("#confirm"))
    submit(page, "Log out")

    log_in(page, member)
    type_the_first_code(page)
    submit(page, "I have saved them")
    submit(page, "Log out")
    log_in(page, tenant)
    enter(page, {"Code": recovery_codes[9]})
    submit(page, "Continue")

    expect_heading(page, "Welcome to Proofscan")
    assert ["status of 403" in each for each in complaints] == [True, True]
    complaints.clear()


def test_the_present_password_is_refused_as_the_new_one(admin_page, tenant, complaints):
    page = admin_page
    page.goto("/organization/account")
    enter(page, {"Current password": tenant.password, "New password": tenant.password})
    press(page, "Change the password")

    expect_refusal(page, complaints, 422, "New password: must differ from the present one")


def test_a_person_in_two_organizations_reaches_the_second(admin_page, tenant, make_tenant):
    page, other = admin_page, make_tenant()
    add_member(other, email=tenant.email, password=tenant.password)
    add_member(make_tenant(), email=tenant.email)
    page.goto("/organization/account")

    submit(page, "Log out and switch")
    log_in(page, tenant)

    name = other.client.get("/auth/me").json()["org_name"]
    expect(page.locator(".account b")).to_have_text(name)
