"""The researcher's pages for what comes out of a study."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
