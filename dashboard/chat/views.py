"""Checks that a slash command comes from the vendor, and answers it from the database."""

from urllib.parse import parse_qsl

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from slack_sdk.signature import SignatureVerifier

from dashboard.access.problems import problem
from dashboard.chat.commands import answer
from dashboard.chat.request import SlashCommand
from dashboard.config.chat import ChatService, MattermostConfig, SlackConfig
from dashboard.notify.messages.markup import FORMATS

MAX_BODY_BYTES = 64 * 1024
_NOT_GENUINE = {
    "slack": "The signature is wrong, or the request is over 5 minutes old.",
    "mattermost": "The token is not this team's. Each team's command has its own: add it to chat.mattermost.tokens.",
}


@csrf_exempt
@login_not_required
def slash_command(request: HttpRequest, vendor: str) -> HttpResponse:
    service = settings.SEALBOARD.chat.service(vendor)
    if service is None:
        return problem(404, f"The settings have no [chat.{vendor}] table.")
    if request.method != "POST":
        return problem(405, "Set the slash command's request method to POST.", headers={"Allow": "POST"})
    body = request.read(MAX_BODY_BYTES + 1)
    if len(body) > MAX_BODY_BYTES:
        return problem(413, f"A slash command may take at most {MAX_BODY_BYTES} bytes.")
    form = dict(parse_qsl(body.decode(errors="replace")))
    if not _is_genuine(service, request, body, form):
        return problem(401, _NOT_GENUINE[vendor])
    return JsonResponse(FORMATS[vendor](answer(SlashCommand(vendor, service, form))))


def _is_genuine(service: ChatService, request: HttpRequest, body: bytes, form: dict[str, str]) -> bool:
    if isinstance(service, SlackConfig):
        verifier = SignatureVerifier(service.signing_secret.get_secret_value())
        try:
            return verifier.is_valid_request(body, dict(request.headers))
        except (ValueError, TypeError, OverflowError):  # the verifier raises on malformed headers
            return False
    token = (
        service.tokens.get(form.get("team_id", ""), service.token) if isinstance(service, MattermostConfig) else None
    )
    return token is not None and constant_time_compare(form.get("token", ""), token.get_secret_value())
