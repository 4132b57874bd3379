"""Answers that may be too large for a Lambda response."""

import hashlib
import json

from fastapi.responses import RedirectResponse, Response

from proofscan.aws.objects import download_url, put_object
from proofscan.features.scans.models import Scan
from proofscan.formats.kinds import ReportFormat

# Lambda allows 6 MB, for a JSON document that holds the headers as well.
_LARGEST_ENCODED_BODY = 5_500_000


def download(
    scan: Scan, content: bytes, kind: ReportFormat, name: str, *, attachment: bool = True
) -> Response:
    """The file itself, or a redirect to a copy in S3 that is good for five minutes."""
    filename = f"proofscan-{name}-{scan.scan_id}.{kind.extension}"
    if _fits_a_lambda_response(content, kind):
        disposition = f'{"attachment" if attachment else "inline"}; filename="{filename}"'
        return Response(
            content, media_type=kind.media_type, headers={"Content-Disposition": disposition}
        )
    key = f"exports/{scan.org_id}/{scan.scan_id}/{hashlib.sha256(content).hexdigest()}"
    put_object(key, content, kind.media_type)
    return RedirectResponse(download_url(key, filename), status_code=303)


def _fits_a_lambda_response(content: bytes, kind: ReportFormat) -> bool:
    """The body travels as base64, or as a JSON string in which escapes can triple its size."""
    if len(content) * 4 / 3 > _LARGEST_ENCODED_BODY:
        return False
    return kind is ReportFormat.PDF or len(json.dumps(content.decode())) <= _LARGEST_ENCODED_BODY
