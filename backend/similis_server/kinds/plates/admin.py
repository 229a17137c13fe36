"""The raw rows of plates, in Django's admin."""

from django.contrib import admin

from similis_server.dashboard.admin import RawRows
from similis_server.kinds.plates.models import DrawnPlate, ModelRun, Screening


@admin.register(DrawnPlate)
class DrawnPlateRows(RawRows):
    list_display = ("text", "study", "use", "pair", "contrast")
    list_filter = ("use",)


@admin.register(Screening)
class ScreeningRows(RawRows):
    list_display = ("study", "enabled", "ready")


@admin.register(ModelRun)
class ModelRunRows(RawRows):
    list_display = ("reader", "study")
