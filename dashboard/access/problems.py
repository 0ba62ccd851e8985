"""RFC 9457 problem documents, and the `text` that every answer of the API carries."""

import re
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, JsonResponse

CONTENT_TYPE = "application/problem+json"
# The characters that start a mention or a labelled link in chat. Others are kept, because scripts search for names.
_MARKUP = re.compile(r"<|(?<![A-Za-z0-9])@|\](?=\()")
_LOOK_ALIKES = {"<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}", "@": "\N{FULLWIDTH COMMERCIAL AT}", "]": "] "}


def is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/")


def problem(status: int, detail: str, *, headers: dict[str, str] | None = None, **members: Any) -> JsonResponse:
    """`text` repeats the detail, so that a bot finds a line to post in every answer."""
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    document = postable(body | {"text": detail} | members)
    return JsonResponse(document, status=status, content_type=CONTENT_TYPE, headers=headers)


def postable(data: Any) -> Any:
    """Makes each `text` one line without chat markup. It may quote names that anyone in a cluster could choose."""
    found = [data]
    for each in found:  # the list grows during the loop, which is faster than recursion over thousands of cells
        if isinstance(each, dict):
            if isinstance(text := each.get("text"), str):
                each["text"] = _MARKUP.sub(lambda markup: _LOOK_ALIKES[markup[0]], " ".join(text.split()))
            found += each.values()
        elif isinstance(each, list):
            found += each
    return data
