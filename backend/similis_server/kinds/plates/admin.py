"""The raw rows of plates, in Django's admin."""

from similis_server.dashboard.admin import show
from similis_server.kinds.plates.models import DrawnPlate, ModelRun, Screening

show(DrawnPlate, "text study use pair contrast", list_filter=["use"])
show(Screening, "study enabled ready")
show(ModelRun, "reader study")
