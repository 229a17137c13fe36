"""Raw rows of imported judgments, networks and releases."""

from django.contrib import admin

from similis_server.dashboard.admin import RawRows
from similis_server.earlier.models import JudgmentFile
from similis_server.results.models import Network, Release


@admin.register(JudgmentFile)
class JudgmentFileRows(RawRows):
    list_display = ("name", "study", "state", "judgments", "created_at")


@admin.register(Network)
class NetworkRows(RawRows):
    list_display = ("name", "study", "source", "state")


@admin.register(Release)
class ReleaseRows(RawRows):
    list_display = ("__str__", "study", "state", "judgments", "created_at")
