"""The researcher's pages for recruiting and paying."""

from similis_server.dashboard.recruiting.views import urlpatterns

__all__ = ["urlpatterns"]
