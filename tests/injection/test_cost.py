from html import escape

from proofscan.local.shop import running_shop
from tests.injection.sites import PARAMETER_CHECKS, assert_found
from tests.support.scanning import confirmed, page, scan


def test_the_shop_has_its_four_flaws_at_60_requests_a_parameter_and_its_twin_none():
    with running_shop() as shop:
        result = scan(shop.url)
        shop.flaws.clear()
        mended = scan(shop.url)
    assert {each for each in confirmed(result) if each[0] in PARAMETER_CHECKS} == {
        ("sql_injection", "/products", "category"),
        ("reflected_xss", "/search", "q"),
        ("stored_xss", "/reviews", "comment"),
        ("open_redirect", "/go", "to"),
    }
    parameters = [each for route in result.coverage.routes for each in route.parameters]
    assert result.coverage.requests <= 60 * sum(each.status == "tested" for each in parameters)
    assert [f.check_id for f in mended.findings if f.severity not in ("info", "low")] == []


def form_of(fields, respond, attributes=""):
    async def handler(request):
        if request.method == "POST":
            return page(respond(await request.post()))
        inputs = "".join(f'<input name="{name}" value="{value}">' for name, value in fields.items())
        return page(f'<form method="post" action="/send">{inputs}{attributes}<button>Go</button>')

    return handler


def test_fields_that_change_nothing_share_their_blind_probes():
    def requests_for(count):
        fields = {f"note_{'x' * n}": "hello" for n in range(count)}
        return scan(form_of(fields, lambda _: "Thanks"), checks=PARAMETER_CHECKS).coverage.requests

    assert requests_for(12) - requests_for(2) <= 10


def test_a_shared_probe_that_stirs_is_traced_to_its_field():
    def respond(form):
        try:
            return escape(str(eval(form["second"], {})))
        except Exception:
            return "Thanks"

    fields = {"first": "hello", "second": "hello", "third": "hello"}
    result = scan(form_of(fields, respond), checks=PARAMETER_CHECKS)
    assert_found(result, {("code_injection", "/send", "second")})


def test_shared_probes_leave_the_anti_csrf_token_alone():
    token, seen = "4f1c9a7be2d84c03a6b5", set()
    hidden = f'<input type="hidden" name="csrf_token" value="{token}">'
    handler = form_of({"a": "x", "b": "y"}, lambda form: seen.add(form.get("csrf_token")), hidden)
    scan(handler, checks=PARAMETER_CHECKS)
    assert seen == {token}
