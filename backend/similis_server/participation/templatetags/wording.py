"""A study's words in the participant's pages: Similis's own, and the researcher's."""

from functools import lru_cache
from typing import Any

from django import template
from django.utils.html import linebreaks
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from similis_server.studies import wording
from similis_server.studies.models import Study

register = template.Library()

# HTML stays text, and links that could run a script are no links. Images would load from other
# hosts, and the indented paragraphs of a pasted form are not code.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["image", "code"])
_HEADINGS_ABOVE = 2


@register.simple_tag(takes_context=True)
def say(context: template.Context, english: object, **values: Any) -> str:
    return wording.say(context["study"], str(english), **values)


@register.simple_tag(takes_context=True)
def prose(context: template.Context, text: str) -> SafeString:
    """The researcher's consent text or instructions."""
    return mark_safe(as_html(context["study"], text))


def as_html(study: Study, text: str) -> str:
    """A researcher's text, in which nothing can run or load."""
    return _rendered(text) if study.markdown or not text else linebreaks(text, autoescape=True)


@lru_cache(maxsize=32)
def _rendered(markdown: str) -> str:
    tokens = _MARKDOWN.parse(markdown)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + _HEADINGS_ABOVE, 6)}"
        # The policy forbids the inline styles that would align a table's cells.
        token.attrs.pop("style", None)
        for link in (child for child in token.children or [] if child.type == "link_open"):
            # Leaving the page would lose their place, and its address may name them.
            link.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    return str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
