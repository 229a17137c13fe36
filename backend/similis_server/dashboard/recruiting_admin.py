"""The raw rows of recruiting."""

from django.contrib import admin

from similis_server.dashboard.admin import RawRows
from similis_server.recruiting.models import Batch, Campaign, Group, Order, Payment, Submission


@admin.register(Campaign)
class CampaignRows(RawRows):
    list_display = ("__str__", "study", "service", "state", "places", "held", "synced_at")


@admin.register(Batch)
class BatchRows(RawRows):
    path_to_study = "campaign__study"
    list_display = ("__str__", "campaign", "state", "places", "posted", "taken")


@admin.register(Group)
class GroupRows(RawRows):
    list_display = ("external_id", "study", "kind", "endpoint")


@admin.register(Submission)
class SubmissionRows(RawRows):
    list_display = ("__str__", "study", "service", "person", "status", "withdrawn_at")
    list_filter = ("service", "status")
    search_fields = ("person", "external_id", "session__completion_code")


@admin.register(Payment)
class PaymentRows(RawRows):
    path_to_study = "campaign__study"
    list_display = ("__str__", "submission", "kind", "pay", "fees", "state", "paid_at")
    list_filter = ("kind", "state")
    search_fields = ("submission__person",)


@admin.register(Order)
class OrderRows(RawRows):
    list_display = ("__str__", "study", "kind", "total", "confirmed_by", "confirmed_at")
