import json
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from slack_sdk.models.blocks import Block

from dashboard.notify.messages.markup import (
    MAX_MESSAGE,
    Code,
    PageLink,
    Text,
    as_plain,
    for_mattermost,
    for_slack,
    inert,
)
from tests.support.servers.receivers import shown

OURS = "https://sealboard.example.com/"
TRICKS = [
    "@channel",
    "@here",
    "@alice",
    "<!channel>",
    "<@U123>",
    "<#C123>",
    "#general",
    "~town-square",
    "&#64;all",
    "<https://evil.example|click>",
    "[click](https://evil.example)",
    "![](//evil.example/x.png)",
    "[x]: evil.example",
    "https://evil.example",
    "www.1evil.example",
    "evil.example",
    "mailto:a@evil.example",
    "tel:911",
    "`",
    "```",
    "````",
    "~~~",
    "\n",
    "\r",
    "\u2028",
    "\u202e",
    "\\",
    "**",
    " ",
]
hostile = st.lists(st.sampled_from(TRICKS) | st.text(max_size=4), min_size=1, max_size=8).map("".join)
ACTIVE = re.compile(r"[@#~<>&`\[\]\u202e]|[a-z]:\S|://|\w\.[a-z]|www\.", re.IGNORECASE)


@given(hostile)
def test_inert_text_is_one_line_without_a_mention_or_an_address(text):
    assert not ACTIVE.search(inert(text))
    assert len(inert(text).splitlines()) <= 1


def test_ordinary_sentences_are_left_as_they_are():
    sentence = "prod: shop/db-2 failed at 09:14 under 0.36.6 (item DB_PASSWORD). Reseal it."
    assert inert(sentence) == sentence


@given(hostile, hostile)
@example("x", "a\n```\n@channel [x](http://evil.example)")
def test_in_mattermost_only_our_link_is_a_link_and_no_text_node_mentions(text, code):
    reply = for_mattermost([Text(text, bold=True), Text(text), Code(code), PageLink(OURS)])
    tokens = [child for token in MarkdownIt().parse(reply["text"]) for child in token.children or [token]]
    assert [token.attrs["href"] for token in tokens if token.type == "link_open"] == [OURS]
    assert not [token for token in tokens if token.type in ("image", "html_inline", "html_block")]
    assert not [token for token in tokens if token.type == "text" and ACTIVE.search(token.content)]
    assert reply["skip_slack_parsing"] is True


@given(hostile, hostile)
def test_in_slack_text_is_data_and_only_our_link_is_a_link(text, code):
    reply = for_slack([Text(text), Code(code), PageLink(OURS)])
    [block] = reply["blocks"]
    assert Block.parse(block).to_dict() == block
    *texts, link = [(section["type"], part) for section in block["elements"] for part in section["elements"]]
    assert link[1]["url"] == OURS
    assert all(part["type"] == "text" and part["text"] for _, part in texts)
    assert not any(ACTIVE.search(part["text"]) for section, part in texts if section == "rich_text_section")
    assert not ACTIVE.search(reply["text"])


def test_a_command_stays_exact():
    command = "kubectl get secret tls.example -o jsonpath='{.data}' > `date`.json # back up"
    assert f"\n{command}\n" in for_mattermost([Code(command)])["text"]
    assert for_slack([Code(command)])["blocks"][0]["elements"][0]["elements"][0]["text"] == command


def test_underscores_in_a_key_are_not_emphasis():
    assert MarkdownIt().renderInline(for_mattermost([Text("_a_ *b*")])["text"]) == "_a_ *b*"


@pytest.mark.parametrize("render", [for_slack, for_mattermost])
def test_a_command_that_is_too_long_is_left_out_whole_and_the_link_is_kept(render):
    reply = str(render([Text("Run:"), Code("kubectl delete " + "x" * MAX_MESSAGE), PageLink(OURS)]))
    assert "kubectl" not in reply
    assert "too long" in reply
    assert OURS in reply


def test_plain_text_keeps_only_our_address():
    assert re.findall(r"\w+://\S+", as_plain([Text("see https://evil.example"), PageLink(OURS)])) == [OURS]


@pytest.mark.parametrize("render", [for_slack, for_mattermost])
@pytest.mark.parametrize("lines", [12, 80])
@pytest.mark.parametrize("filler", ["x", "_", "@"])
def test_a_long_reply_keeps_its_heading_caveat_command_and_link(render, lines, filler):
    end = [Text("There is no current evidence from prod."), Code("kubectl get secret db"), PageLink(OURS)]
    reply = render([Text("9 failing"), *[Text(filler * 2000)] * lines, *end])
    assert len(json.dumps(reply["blocks"]) if "blocks" in reply else reply["text"]) < MAX_MESSAGE + 100
    assert all(each in shown(reply) for each in ("9 failing", end[0].text, end[1].text, OURS))
