"""The participant's page against the real web process, with its images in S3."""

import shutil

from tests.browser.person import LAPTOP, Person
from tests.deployment import Deployment, s3_bucket, wait_for


def test_images_come_from_the_servers_copies_or_else_from_the_bucket(browser, tmp_path, drawn):
    copies = tmp_path / "data/cache/renditions"

    def images_of_a_visit():
        with browser.new_context(base_url=server.url, **LAPTOP) as context:
            person, loaded = Person(context.new_page()), set()
            context.on("response", lambda r: r.ok and ".jpg" in r.url and loaded.add(r.url))
            person.begin()
            person.answer(0, 1)
            person.is_at("2 of 3")
        return {url.removeprefix(server.url).split("/")[1] for url in loaded}

    with s3_bucket() as bucket:
        server = Deployment(tmp_path, **bucket)
        short = ["--set=session_trials=3", "--set=catch_trials=1", "--set=probe_trials=0"]
        server.run("study", "create", "flowers", "--images", drawn[0], "--features=none", *short)
        server.run("study", "open", "flowers")
        with server.service("web", "--processes", "1"):
            wait_for(lambda: len(list(copies.glob("*/*.jpg"))) == 40)
            assert images_of_a_visit() == {"copies"}

            shutil.rmtree(copies)
            assert "i" in images_of_a_visit()
            assert list(copies.glob("*/*.jpg"))
