"""Researchers' endpoints for recruiting and paying."""

from similis_server.api.recruiting.views import urlpatterns

__all__ = ["urlpatterns"]
