"""The chat page, in a real browser."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.faces import QUESTION, eager_lm, ids_of
from tests.server.conftest import KEY

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
MARKUP = "<img src=x><b>bold</b> 😀"

pytestmark = pytest.mark.skipif(not BROWSER, reason="there is no chromium on the PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=QUIET)


@pytest.fixture
def page(browser, server):
    page, fetched, errors = browser.new_page(viewport={"width": 360, "height": 640}), [], []
    page.set_default_timeout(60_000)
    page.on("request", lambda request: fetched.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.url)
    expect(page.get_by_label("API key")).to_be_focused()
    yield page
    assert page.evaluate("document.querySelector('main').scrollWidth <= innerWidth")
    assert all(url.startswith(server.url) for url in fetched)
    assert errors == []
    page.close()


def enter(page, text):
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def log_in(page):
    enter(page, KEY)
    expect(page.get_by_label("Message")).to_be_focused()


def test_by_keyboard_a_value_is_marked_and_shows_what_was_read(page):
    log_in(page)
    enter(page, QUESTION)
    expect(page.locator("mark")).to_have_text("0")
    expect(page.get_by_role("tooltip")).to_be_hidden()
    page.keyboard.press("Shift+Tab")
    expect(page.get_by_role("tooltip")).to_contain_text(eager_lm().read(QUESTION).equation)
    page.keyboard.press("Escape")
    expect(page.get_by_role("tooltip")).to_be_hidden()


def test_the_model_alone_is_shown_beside_it_and_the_chat_goes_on(page, client):
    log_in(page)
    page.get_by_role("switch").check()
    (question, *_) = page.locator("#examples button").all_inner_texts()
    page.get_by_text(question).click()
    chat = [{"role": "user", "content": question}]
    alone = client.chat.completions.create(model="", messages=chat, extra_body={"intervene": False})
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    assert page.locator(".alone .content").text_content() == alone.choices[0].message.content
    page.locator("mark").hover()
    expect(page.get_by_role("tooltip")).to_be_visible()
    page.get_by_label("Message").fill("More")
    with page.expect_request("**/completions") as sent:
        page.get_by_role("button", name="Send").click()
    assert [m["content"] for m in sent.value.post_data_json["messages"]] == [question, "0", "More"]


def test_text_stays_text_and_marks_count_code_points(page):
    start = len(MARKUP)
    trace = {"field": "content", "start": start, "end": start + 7, "equation": MARKUP}
    choices = [{"delta": {"content": f"{MARKUP}3.25 kg!", "reasoning_content": MARKUP}}]
    choices += [{"delta": {}, "finish_reason": "stop", "traces": [trace]}]
    events = [*(json.dumps({"choices": [choice]}) for choice in choices), "[DONE]"]
    body = "".join(f"data: {event}\n\n" for event in events)
    page.route("**/completions", lambda route: route.fulfill(body=body))
    log_in(page)
    enter(page, MARKUP + "x" * 200)
    expect(page.locator("mark")).to_have_text("3.25 kg")
    page.locator("mark").focus()
    for place in (".question", ".content", ".reasoning_content", "#reading"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.locator("img, b").count() == 0


def test_errors_are_said_and_stop_frees_the_server(page, server):
    page.get_by_label("Message").focus()
    enter(page, QUESTION)
    expect(page.get_by_role("alert")).to_contain_text("API key is missing")
    expect(page.get_by_label("Message")).to_have_value(QUESTION)

    def endless(route):
        more = {"max_tokens": 100_000, "intervene": False, "logit_bias": {ids_of("5")[0]: 99}}
        route.continue_(post_data=route.request.post_data_json | more)

    page.route("**/completions", endless)
    log_in(page)
    page.keyboard.press("Enter")
    expect(page.locator(".content").last).not_to_be_empty()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".note").last).to_contain_text("Stopped")
    assert any(not page.request.get(f"{server.url}/health").json()["running"] for _ in range(2000))
