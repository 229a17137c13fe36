"""Bringing in files that need the researcher's word on how to read them."""

from playwright.sync_api import expect

from similis_server.participation.judgments import stimulus_names
from tests.browser.test_workbench import assert_accessible, sign_in
from tests.results.calls import work


def test_the_data_page_asks_about_columns_and_previews_the_result(page, make_study, tmp_path):
    a, b, c = stimulus_names(study := make_study())[:3]
    (tmp_path / "mine.csv").write_text(f"Who,<b>Top</b>,Near,Far\np1,{a},{b},{c}\np2,{c},{a},{b}\n")
    page.goto(f"/studies/{study.slug}/data/")
    sign_in(page)

    page.get_by_label("File of judgments").set_input_files(tmp_path / "mine.csv")
    page.get_by_role("button", name="Import judgments").click()
    expect(page.get_by_text("Reading…")).to_be_visible()
    work()
    roles = {"Who": "participant", "<b>Top</b>": "anchor", "Near": "positive", "Far": "negative"}
    for heading, role in roles.items():
        page.get_by_label(f"What {heading} holds").select_option(label=role)
    page.get_by_role("button", name="Preview again").click()
    expect(page.get_by_text("Reading…")).to_be_visible()
    work()
    expect(page.get_by_text(f"Of {b}, {c}, the most like {a} is {b}.")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Import it").click()
    expect(page.get_by_text("Reading…")).to_be_visible()
    work()

    expect(page.get_by_text("2 judgments, imported")).to_be_visible()
    expect(page.get_by_text("How to read mine.csv")).to_be_hidden()
