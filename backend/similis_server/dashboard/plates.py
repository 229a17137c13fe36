"""The researcher's pages for plate studies."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
