from django.apps import AppConfig


class NetworksConfig(AppConfig):
    name = "similis_server.networks"
    # Databases and backups know the app by this label.
    label = "results"
    verbose_name = "networks"
