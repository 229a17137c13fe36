"""Researchers' endpoints for recruiting and paying."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
