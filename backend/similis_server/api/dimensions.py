"""Researchers' endpoint for the dimensions of a study's model."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from similis_server.api.rounds import FittedView
from similis_server.api.studies import schema
from similis_server.rounds.dimensions import dimensions_of, name_dimension


class ExtremeSerializer(serializers.Serializer[Any]):
    index = serializers.IntegerField()
    name = serializers.CharField()
    image = serializers.CharField()


class DimensionSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    name = serializers.CharField(allow_blank=True)
    reproducibility = serializers.FloatField()
    share = serializers.FloatField(help_text="Of the variance of the positions.")
    contribution = serializers.FloatField(
        allow_null=True, help_text="Its share of the squared distance from `first` to `second`."
    )
    top = ExtremeSerializer(many=True)
    bottom = ExtremeSerializer(many=True)


class DimensionsSerializer(serializers.Serializer[Any]):
    round = serializers.IntegerField()
    dimensions = DimensionSerializer(many=True)


class NamingSerializer(serializers.Serializer[Any]):
    round = serializers.IntegerField(help_text="The round in which you saw the dimension.")
    number = serializers.IntegerField()
    name = serializers.CharField(max_length=100, allow_blank=True, default="")


class DimensionsView(FittedView):
    @schema(
        {200: DimensionsSerializer},
        parameters=[OpenApiParameter("first"), OpenApiParameter("second")],
    )
    def get(self, request: Request, slug: str) -> Response:
        """The axes on which the members agree, with the images at each end."""
        fit, pair = self.fit, (request.query_params.get(end, "") for end in ("first", "second"))
        return Response({"round": fit.number, "dimensions": dimensions_of(fit, *pair)})

    @schema({200: DimensionsSerializer}, request=NamingSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Name a dimension, or take its name away. The name follows it into later models."""
        fit, given = self.fit, NamingSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        name_dimension(fit, *(given.validated_data[key] for key in ("round", "number", "name")))
        return Response({"round": fit.number, "dimensions": dimensions_of(fit)})
