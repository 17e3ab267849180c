"""`python -m vsa_jax serve` as a child process, on a free loopback port."""

import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread
from typing import Any

from vsa_jax.errors import UserError

COMMAND = (sys.executable, "-m", "vsa_jax")


@dataclass(frozen=True)
class ServerProcess:
    process: subprocess.Popen[str]
    port: int
    log: list[str]
    """The lines of its stderr so far."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


@contextmanager
def server_process(
    flags: Sequence[str], command: Sequence[str] = COMMAND, **popen: Any
) -> Iterator[ServerProcess]:
    arguments = [*command, "serve", "--port=0", *flags]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, **popen) as process:
        assert process.stderr
        log: list[str] = []
        reader = Thread(target=log.extend, args=[process.stderr])
        try:
            for line in process.stderr:
                log.append(line)
                if ready := re.match(r"Serving at http://127\.0\.0\.1:(\d+)", line):
                    break
            else:
                raise UserError(f"The server did not start:\n{''.join(log)}")
            reader.start()  # a full pipe would stop the server
            yield ServerProcess(process, int(ready[1]), log)
        finally:
            process.kill()
            if reader.is_alive():
                reader.join()
