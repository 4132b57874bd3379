import json
import re
from html import escape

import ldap3
import mongomock
from aiohttp import web
from ldap3.core.exceptions import LDAPException
from ldap3.utils.conv import escape_filter_chars
from lxml import etree

from tests.injection.sites import PARAMETER_CHECKS, Site, assert_found
from tests.support.scanning import page, scan

XPATH, LDAP, NOSQL = "xpath_injection", "ldap_injection", "nosql_injection"
STAFF = '<staff><p id="1" login="ops">Operations</p><p id="2" login="qa">Quality</p></staff>'


def swallowing(respond):
    def quiet(value):
        try:
            return respond(value)
        except (etree.XPathError, LDAPException):
            return "Found: "

    return quiet


def test_xpath():
    def select(query, **variables):
        return "Found: " + " ".join(p.text for p in etree.XML(STAFF).xpath(query, **variables))

    site = Site()
    site.add("single", swallowing(lambda v: select(f"//p[@login='{v}']")), "ops", XPATH)
    site.add("double", lambda v: select(f'//p[@login="{v}"]'), "ops", XPATH)
    site.add("number", swallowing(lambda v: select(f"//p[@id={v}]")), "2", XPATH)
    site.add("function", lambda v: select(f"//p[contains(., '{v}')]"), "Qual", XPATH)
    site.add("no_match", lambda v: select(f"//p[@login='{v}']"), "nobody", XPATH)
    site.add("variable", lambda v: select("//p[@login=$login]", login=v), "ops")
    site.add("refused", lambda v: "No quotes" if "'" in v else select(f"//p[@login='{v}']"), "ops")
    site.assert_judged_rightly()


def test_ldap():
    def search(query):
        directory = ldap3.Connection(ldap3.Server("mock"), client_strategy=ldap3.MOCK_SYNC)
        for login, team in (("ops", "Operations"), ("qa", "Quality")):
            entry = {"objectClass": "person", "uid": login, "cn": team}
            directory.strategy.add_entry(f"uid={login},o=staff", entry)
        directory.bind()
        directory.search("o=staff", query, attributes=["cn"])
        return "Found: " + " ".join(str(entry.cn) for entry in directory.entries)

    def shown(value):
        try:
            return search(f"(uid={value})" if ")(" not in value else "(")
        except LDAPException as error:
            return escape(repr(error))

    site = Site()
    site.add("both", lambda v: search(f"(&(objectClass=person)(uid={v}))"), "nobody", LDAP)
    site.add("either", swallowing(lambda v: search(f"(|(uid={v})(cn=x))")), "ops", LDAP)
    site.add("alone", swallowing(lambda v: search(f"(uid={v})")), "ops", LDAP)
    site.add("shown", shown, "nobody", LDAP)
    site.add("escaped", lambda v: search(f"(&(cn=*)(uid={escape_filter_chars(v)}))"), "ops")
    site.add("pattern", lambda v: "Found" if re.search(f"({v})", "ops") else "Nothing", "ops")
    site.assert_judged_rightly()


def test_nosql_operators():
    users = mongomock.MongoClient().db.users
    users.insert_many([{"login": "ops", "team": "Operations"}, {"login": "qa", "team": "Quality"}])
    matched = []

    def find(login):
        teams = [user["team"] for user in users.find({"login": login})]
        matched.append(len(teams))
        return web.json_response(teams)

    def first_inside(value):
        return next(iter(value.values())) if isinstance(value, dict) else value

    routes = {
        "/find": (find, "ops"),
        "/no_match": (find, "nobody"),
        "/string": (lambda v: find(str(v)), "ops"),
        "/equal": (lambda v: find({"$eq": v}), "ops"),
        "/unwrapped": (lambda v: find(first_inside(v)), "ops"),
        "/pattern": (lambda v: web.json_response(bool(re.match(first_inside(v), "ops"))), "ops"),
    }

    async def handler(request):
        if request.path == "/":
            calls = "".join(
                f"fetch('{path}', {{method: 'POST',"
                " headers: {'Content-Type': 'application/json'},"
                f" body: JSON.stringify({json.dumps({'login': value})})}});"
                for path, (_, value) in routes.items()
            )
            return page(f'<a href="/query?login=ops">Find</a><script>{calls}</script>')
        try:
            if request.path == "/query":
                pairs = {key[6:-1]: value for key, value in request.query.items()}
                return find(pairs.get("", pairs))
            return routes[request.path][0]((await request.json())["login"])
        except Exception:
            return web.json_response({"error": "failed"}, status=500)

    flawed = {(NOSQL, route, "login") for route in ("/find", "/no_match", "/query")}
    assert_found(scan(handler, checks=PARAMETER_CHECKS), flawed)
    assert max(matched) == 1
