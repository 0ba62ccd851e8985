"""RFC 9457 problem documents, and the `text` that every answer of the API carries."""

import re
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, JsonResponse

CONTENT_TYPE = "application/problem+json"
# What starts a mention or a labelled link in chat. Names stay exact, since scripts look for them.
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
    """Makes each `text` one line that a bot can post, though it may quote a name that anyone in a cluster chose."""
    found = [data]
    for each in found:  # which grows as it goes: a page of the fleet has thousands of cells to look through
        if isinstance(each, dict):
            if isinstance(text := each.get("text"), str):
                each["text"] = _MARKUP.sub(lambda markup: _LOOK_ALIKES[markup[0]], " ".join(text.split()))
            found += each.values()
        elif isinstance(each, list):
            found += each
    return data
