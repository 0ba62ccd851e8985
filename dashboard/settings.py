"""Django's and Celery's settings, derived from the one Config. Users never edit this file."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from csp.constants import NONE, SELF

from dashboard import config
from dashboard.errors import UsageError
from dashboard.system import data_dir, database, logs, private_cas

SEALBOARD = config.current()
private_cas.share_with_requests()

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
_PUBLIC = urlsplit(SEALBOARD.public_url)
_PREFIX = _PUBLIC.path.rstrip("/")

DEBUG = False  # a debug page shows local variables, and one of them could hold a value
SECRET_KEY = (
    SEALBOARD.secret_key.get_secret_value() if SEALBOARD.secret_key else data_dir.secret_key(SEALBOARD.data_dir)
)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", SEALBOARD.bind.rpartition(":")[0]]
if _PUBLIC.hostname:
    ALLOWED_HOSTS.append(_PUBLIC.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{_PUBLIC.scheme}://{_PUBLIC.netloc}"]
FORCE_SCRIPT_NAME = _PREFIX or None

_HTTPS = _PUBLIC.scheme == "https"
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _HTTPS
SECURE_HSTS_SECONDS = 365 * 86400 if _HTTPS else 0
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]  # HSTS for subdomains is the domain owner's decision

# Browsers share cookies among all the ports of a host, so two local servers need different cookie names.
_PORT = "" if _HTTPS else "_" + (_PUBLIC.netloc or SEALBOARD.bind).rpartition(":")[2].strip("[]")
SESSION_COOKIE_NAME = f"sealboard_session{_PORT}"
CSRF_COOKIE_NAME = f"sealboard_csrf{_PORT}"
NEXT_COOKIE_NAME = f"sealboard_next{_PORT}"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = _PREFIX or "/"
SESSION_COOKIE_AGE = SEALBOARD.session_hours * 3600
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
LOGIN_URL = LOGOUT_REDIRECT_URL = "access:sign-in"
LOGIN_REDIRECT_URL = f"{_PREFIX}/"
if SEALBOARD.oidc and not find_spec("authlib"):
    raise UsageError("the [oidc] settings need an extra: pip install 'sealboard[oidc]'")
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

INSTALLED_APPS = [
    "dashboard",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
]
MIDDLEWARE = [
    "dashboard.access.proxy.PublicUrlMiddleware",
    "dashboard.api.errors.ProblemMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "dashboard.web.background_requests.BackgroundRequestsMiddleware",
    "csp.middleware.CSPMiddleware",
    "dashboard.access.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "dashboard.access.middleware.AccessMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "dashboard.urls"
WSGI_APPLICATION = "dashboard.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dashboard.access.sign_in.account.template_context",
            ],
        },
    }
]
USE_I18N = False
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Static files are served from their source folders, so that no installation needs collectstatic.
STATIC_URL = f"{_PREFIX}/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

_database: dict[str, Any] = dict(
    dj_database_url.parse(SEALBOARD.database_url.get_secret_value())
    if SEALBOARD.database_url
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": str(data_dir.database_file(SEALBOARD.data_dir))}
)
_options = (
    {
        # Sorting in memory keeps reads working on a full disk.
        # The limit on the heap keeps the pollers' connections from each filling a cache of its own.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA temp_store=MEMORY;"
        f"PRAGMA soft_heap_limit={24 << 20}",
        "transaction_mode": "IMMEDIATE",
        "timeout": database.SQLITE_LOCK_SECONDS,
    }
    if _database["ENGINE"].endswith("sqlite3")
    else {"connect_timeout": 5, "tcp_user_timeout": 15_000}
)
# No thread may keep its connection between requests. The web server has more threads than PostgreSQL has
# connections, and with SQLite each connection holds two open files.
_not_persistent = {"CONN_MAX_AGE": 0, "CONN_HEALTH_CHECKS": True}
DATABASES = {"default": _database | _not_persistent | {"OPTIONS": _options | _database.get("OPTIONS", {})}}

# Each process keeps up to 300 answers that took a pass over every row, for five minutes. See `Visibility.cached`.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "TIMEOUT": 300,
        "OPTIONS": {"MAX_ENTRIES": 300},
    }
}

LOGGING = logs.settings_for(SEALBOARD)

CELERY_BROKER_URL = SEALBOARD.broker_url.get_secret_value() if SEALBOARD.broker_url else "memory://localhost"
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, float] = (
    {"socket_timeout": 10, "socket_connect_timeout": 3} if SEALBOARD.broker_url else {"polling_interval": 0.2}
)
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_PUBLISH_RETRY = False  # the sweep sends a lost message again
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_DEFAULT_QUEUE = "chores"
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
_periodic = [
    ("claim_clusters", "poll-workers", SEALBOARD.intervals.sweep),
    ("sweep_actions", "chores", SEALBOARD.intervals.sweep),
    ("prune", "chores", SEALBOARD.intervals.prune),
]
if SEALBOARD.alerts.routes or SEALBOARD.chat.used:
    _periodic.append(("sweep_messages", "chores", SEALBOARD.intervals.sweep))
CELERY_BEAT_SCHEDULE = {
    task: {"task": f"dashboard.tasks.{task}", "schedule": every, "options": {"queue": queue, "expires": max(every, 5)}}
    for task, queue, every in _periodic
}
