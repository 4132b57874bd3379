"""Serves every route whose answer is buffered."""

from mangum import Mangum

from proofscan.api.app import create_app

handler = Mangum(create_app(), lifespan="off")
