from django.contrib import admin
from django.urls import include, path, re_path

from similis_server.health import healthz
from similis_server.web import mirror

urlpatterns = [
    path("healthz", healthz),
    path("", include("similis_server.recruiting.urls")),
    re_path(f"^{mirror.ADDRESS}$", mirror.image),
    path("api/v1/", include("similis_server.api.urls")),
    path("admin/", admin.site.urls),
    path("", include("similis_server.dashboard.urls")),
]
