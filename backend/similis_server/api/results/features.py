"""A study's image features."""

from rest_framework.request import Request
from rest_framework.response import Response

from similis_server.api.studies import ResearcherView, schema
from similis_server.studies.features import retry_features


class FeaturesView(ResearcherView):
    @schema({202: None}, request=None)
    def post(self, request: Request, slug: str) -> Response:
        """Try again to compute the image features that the study lacks."""
        retry_features(self.study.pk)
        return Response(status=202)
