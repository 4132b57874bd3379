import gc
import importlib.util
import pkgutil
import re
import subprocess
import sys

import pytest
from fastapi import APIRouter
from fastapi.routing import iter_route_contexts

from proofscan import features
from proofscan.api.routing import FEATURE_PATHS, Parts, include_parts, parts_serving


def test_each_route_of_each_feature_is_found_from_its_path():
    names = [each.name for each in pkgutil.iter_modules(features.__path__)]
    routed = [
        name for name in names if importlib.util.find_spec(f"{features.__name__}.{name}.routes")
    ]
    assert sorted(routed) == sorted(FEATURE_PATHS)
    for feature in routed:
        router = APIRouter()
        include_parts(router, [feature])
        paths = [
            re.sub(r"\{.*?\}", "1", route.path) for route in iter_route_contexts(router.routes)
        ]
        assert paths
        assert [path for path in paths if feature not in parts_serving(path)] == []


def test_a_request_loads_only_the_routes_that_it_needs():
    script = """
import sys
from starlette.testclient import TestClient
from proofscan.api.app import create_app

client = TestClient(create_app())
for path in ("/health", "/api/v1/auth/me"):
    status = client.get(path).status_code
    print("loaded", status, *(name for name in sys.modules if name.endswith(".routes")))
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert re.findall("loaded (.*)", output.decode()) == [
        "200",
        "401 proofscan.features.auth.routes",
    ]


def test_a_pipelines_routes_load_no_token_library():
    script = (
        "import sys, proofscan.api.app as api; "
        "api.create_app('scans', 'gate'); sys.exit('jwt' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_garbage_is_collected_again_after_a_feature_fails_to_load():
    with pytest.raises(ModuleNotFoundError):
        Parts(APIRouter()).require(["absent"])

    assert gc.isenabled()
