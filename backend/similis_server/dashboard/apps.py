from importlib import import_module

from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "similis_server.dashboard"

    def ready(self) -> None:
        # Django finds only an app's own admin.py.
        for module in ("plates_admin", "recruiting_admin", "results_admin"):
            import_module(f"{self.name}.{module}")
