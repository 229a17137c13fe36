from django.contrib import admin
from django.urls import include, path, re_path

from similis_server.health import healthz
from similis_server.participation import views as participant

urlpatterns = [
    path("healthz", healthz),
    path("", include("similis_server.recruiting.urls")),
    re_path(r"^i/(?P<study_key>[0-9a-f]{24})/(?P<key>[0-9a-f]{24})\.jpg$", participant.image),
    path("api/v1/", include("similis_server.api.urls")),
    path("admin/", admin.site.urls),
    path("", include("similis_server.dashboard.urls")),
]
