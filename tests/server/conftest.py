"""One real server process, which all these tests share until one ends it."""

import shutil
from contextlib import ExitStack
from functools import cache

import openai
import pytest

from eval.speed.server_process import server_process
from tests.conftest import OPEN, ROOT
from tests.faces import FLAGS, tokenizer

KEY = "a-test-key"
ORIGIN = "http://app.test"
CONTEXT = 120_000
LIMITS = ("--batch-size=2", "--max-queue=2", f"--max-context={CONTEXT}", "--max-new-tokens=6")
# Unless asked, it changes no prompt, so the block still fits the model.
BEFORE = "{% if tools %}Tools: {{ tools | tojson }}{% endif %}"
AFTER = "{% if enable_thinking %}<think>\n{% endif %}"


@pytest.fixture(scope="session")
def start_server(tmp_path_factory):
    model = shutil.copytree(OPEN["model"], tmp_path_factory.mktemp("served") / "model")
    (model / "chat_template.jinja").write_text(BEFORE + tokenizer().chat_template + AFTER)
    flags = [*FLAGS, *LIMITS, f"--model={model}", "--threshold=0"]
    flags += [f"--api-key={KEY}", f"--cors={ORIGIN}"]
    with ExitStack() as servers:
        yield cache(lambda: servers.enter_context(server_process(flags, cwd=ROOT)))


@pytest.fixture(scope="module")
def server(start_server):
    if start_server().process.poll() is not None:
        start_server.cache_clear()
    return start_server()


@pytest.fixture(scope="module")
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY, max_retries=0) as client:
        yield client
