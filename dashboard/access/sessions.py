"""Sessions that let pages be read while the database cannot be written."""

from django.contrib.sessions import middleware
from django.contrib.sessions.exceptions import SessionInterrupted
from django.http import HttpRequest, HttpResponse

from dashboard.access.middleware import READING


class SessionMiddleware(middleware.SessionMiddleware):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        try:
            return super().process_response(request, response)
        except SessionInterrupted:  # Django raises this for any failure to save the session
            # Showing a notice removes it from the session. If that cannot be saved, it is only shown once more.
            if request.method in READING and response.status_code == 200:
                return response
            raise
