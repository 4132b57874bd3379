"""Serves every route whose answer is buffered."""

from proofscan.api.cold_start import loading_for_good

with loading_for_good():
    from mangum import Mangum

    from proofscan.api.app import create_app

    handler = Mangum(create_app(), lifespan="off")
