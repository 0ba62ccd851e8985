from django.urls import include, path

from dashboard import admin, health, metrics

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("", include("dashboard.access.sign_in.urls")),
    path("", include("dashboard.web.urls")),
    path("", include("dashboard.api.urls")),
    path("metrics", metrics.metrics, name="metrics"),
    path("chat/", include("dashboard.chat.urls")),
    path("admin/", admin.site.urls),
]
