"""Edits of our document, each known to break clients or known not to."""

SCANS = "/api/v1/security/scans"


def _schema(document, name):
    return document["components"]["schemas"][name]


def _field(document, schema, name):
    return _schema(document, schema)["properties"][name]


def _listing(document):
    return document["paths"][SCANS]["get"]


def _query(document, name):
    return next(each for each in _listing(document)["parameters"] if each["name"] == name)


def _new_query(required):
    return {"name": "region", "in": "query", "required": required, "schema": {"type": "string"}}


BREAKING = {
    "operation removed": lambda d: d["paths"][SCANS].pop("post"),
    "operation renamed": lambda d: _listing(d).update(operationId="scans"),
    "credential refused": lambda d: _listing(d)["security"].pop(),
    "credential needed": lambda d: d["paths"]["/health"]["get"].update(security=[{"ApiKey": []}]),
    "parameter removed": lambda d: _listing(d)["parameters"].remove(_query(d, "project")),
    "parameter now required": lambda d: _query(d, "project").update(required=True),
    "new required parameter": lambda d: _listing(d)["parameters"].append(_new_query(True)),
    "lower maximum": lambda d: _query(d, "limit")["schema"].update(maximum=100),
    "other default": lambda d: _field(d, "ScanRequest", "verify_tls").update(default=False),
    "input removed": lambda d: _schema(d, "ScanRequest")["properties"].pop("exclude"),
    "input now required": lambda d: _schema(d, "ScanRequest")["required"].append("depth"),
    "input value removed": lambda d: _schema(d, "FailOn")["enum"].remove("never"),
    "input no longer null": lambda d: _field(d, "ScanRequest", "project")["anyOf"].pop(),
    "optional input shortened": lambda d: _field(d, "ScanRequest", "project")["anyOf"][0].update(
        maxLength=20
    ),
    "nested input removed": lambda d: _schema(d, "TargetAuth")["properties"].pop("token"),
    "recursive input removed": lambda d: _schema(d, "Condition-Input")["properties"].pop("cwe"),
    "action changed": lambda d: _schema(d, "PlaybookAction")["properties"].pop("playbook_id"),
    "success removed": lambda d: d["paths"][SCANS]["post"]["responses"].pop("202"),
    "media type removed": lambda d: _listing(d)["responses"]["200"]["content"].clear(),
    "output removed": lambda d: _schema(d, "GateAnswer")["properties"].pop("verdict"),
    "output now optional": lambda d: _schema(d, "GateAnswer")["required"].remove("totals"),
    "output retyped": lambda d: _field(d, "GateAnswer", "risk_score").update(type="string"),
    "output now nullable": lambda d: _schema(d, "GateAnswer")["properties"].update(
        report_url={"anyOf": [{"type": "string"}, {"type": "null"}]}
    ),
    "event field removed": lambda d: _schema(d, "Complete")["properties"].pop("risk_score"),
    "nested output removed": lambda d: _schema(d, "Exchange")["properties"].pop("status"),
}
HARMLESS = {
    "new operation": lambda d: d["paths"].update({"/api/v1/new": {"get": _listing(d)}}),
    "new optional parameter": lambda d: _listing(d)["parameters"].append(_new_query(False)),
    "higher maximum": lambda d: _query(d, "limit")["schema"].update(maximum=500),
    "new optional input": lambda d: _schema(d, "ScanRequest")["properties"].update(x={}),
    "new value": lambda d: _schema(d, "Depth")["enum"].append("deeper"),
    "new output": lambda d: _schema(d, "GateAnswer")["properties"].update(x={"type": "string"}),
    "output never null": lambda d: _field(d, "GateAnswer", "reason")["anyOf"].pop(),
    "reworded": lambda d: _listing(d).update(description="Other words."),
}
