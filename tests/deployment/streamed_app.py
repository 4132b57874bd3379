"""A function for the stream runtime to run, with one route for each way a response can go."""

import asyncio
import os

from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from proofscan.api.streaming import StreamingMangum


async def _beat_until(marker):
    yield "event: start\n\n"
    yield ""
    while not os.access(marker, os.F_OK):
        yield ": waiting\n\n"
        await asyncio.sleep(0.05)
    yield "event: complete\n\n"


async def _break_midway():
    yield "event: start\n\n"
    raise ValueError("hunter2")


async def _respond(request):
    match request.url.path:
        case "/until":
            return StreamingResponse(_beat_until(request.query_params["marker"]))
        case "/break-midway":
            return StreamingResponse(_break_midway())
        case "/break-at-once":
            raise ValueError("hunter2")
        case "/hang":
            await asyncio.Event().wait()
        case "/empty":
            return Response()
    context = request.scope["aws.context"]
    seen = {
        "body": (await request.body()).decode(),
        "pid": os.getpid(),
        "request_id": context.aws_request_id,
        "trace": os.environ["_X_AMZN_TRACE_ID"],
    }
    response = JSONResponse(seen, 201)
    response.set_cookie("first", "1")
    response.set_cookie("second", "2")
    return response


async def app(scope, receive, send):
    response = await _respond(Request(scope, receive))
    await response(scope, receive, send)


handler = StreamingMangum(app, lifespan="off")
