"""Researchers' endpoint for a study's charts."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from similis_server.api.studies import ResearcherView, schema
from similis_server.core.charts import Chart, Level, Series
from similis_server.participation.charts import participation_charts
from similis_server.rounds.charts import round_charts


def _numbers() -> serializers.ListField:
    return serializers.ListField(child=serializers.FloatField(allow_null=True))


class SeriesSerializer(serializers.Serializer[Series]):
    name = serializers.CharField()
    values = _numbers()
    low = _numbers()
    high = _numbers()


class LevelSerializer(serializers.Serializer[Level]):
    name = serializers.CharField()
    value = serializers.FloatField()


class ChartSerializer(serializers.Serializer[Chart]):
    key = serializers.CharField()
    title = serializers.CharField()
    note = serializers.CharField()
    kind = serializers.CharField(help_text="line or bar")
    x_label = serializers.CharField()
    y_label = serializers.CharField()
    x = serializers.ListField()
    series = SeriesSerializer(many=True)
    levels = LevelSerializer(many=True)


class ChartsView(ResearcherView):
    @schema({200: ChartSerializer(many=True)})
    def get(self, request: Request, slug: str) -> Response:
        """The data of the overview's charts: convergence, forecast, grades, times and bias."""
        study = self.study
        charts = [*round_charts(study), *participation_charts(study)]
        return Response(ChartSerializer(charts, many=True).data)  # type: ignore[arg-type]
