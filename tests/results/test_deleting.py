from django.core.files.storage import default_storage
from typer.testing import CliRunner

from similis_cli.main import app
from similis_server.core.jobs.models import Job
from similis_server.studies.models import Study
from tests.results.calls import STUDY, add_features, import_table
from tests.server.visitors import Visitor


def test_a_mistake_goes_with_its_files_and_its_jobs_and_frees_its_name(
    study, make_study, researcher, earlier, truth, django_capture_on_commit_callbacks
):
    other = make_study("other")
    import_table(researcher, earlier)
    add_features(researcher, "truth", *truth)
    for slug in ("flowers", "other"):
        researcher.put(f"/api/v1/studies/{slug}/screening/", {"enabled": True})
    assert Job.objects.count() == 4

    with django_capture_on_commit_callbacks(execute=True):
        CliRunner().invoke(app, "study delete flowers", input="y\n", catch_exceptions=False)

    assert list(Study.objects.all()) == [other]
    assert [job.arguments for job in Job.objects.all()] == [{"study_id": other.pk}]
    for folder in ("studies", "renditions"):
        assert not default_storage.exists(f"{folder}/{study.key}")
        assert default_storage.exists(f"{folder}/{other.key}")
    assert make_study().slug == "flowers"


def test_a_study_with_a_session_or_a_release_stays(study, make_study, researcher, earlier):
    import_table(researcher, earlier)
    researcher.post(f"{STUDY}releases/")
    Visitor(make_study("visited"))

    for slug, reason in (("flowers", "has releases"), ("visited", "has sessions")):
        response = researcher.delete(f"/api/v1/studies/{slug}/")
        assert (response.status_code, reason in response.json()["detail"]) == (409, True)
    assert Study.objects.count() == 2
