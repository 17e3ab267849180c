"""How much llama.cpp gains from running several tokens in one pass, which varies with the CPU."""

import time

from vsa_jax.hosts.llamacpp.store import Run, Store

WIDE = 4
TRIALS = 3
# The shortest match worth guessing from, by the most that a wide pass takes in passes of one.
SHORTEST_MATCHES = {2.0: 2, 3.0: 4}
WHEN_DEAR = 12
# With less of the threads' time than this, the machine is too busy for a timing.
LEAST_SHARE = 0.7


def shortest_match(store: Store) -> int:
    line, started, used = store.claim(()), time.perf_counter(), time.process_time()

    def seconds(tokens: int) -> float:
        before = time.perf_counter()
        store.run([Run(line, 0, range(tokens), tokens)])
        return time.perf_counter() - before

    one, wide = (min(seconds(tokens) for _ in range(TRIALS)) for tokens in (1, WIDE))
    store.release(line)
    share = (time.process_time() - used) / (time.perf_counter() - started) / store.plan.threads
    fitting = (match for cost, match in SHORTEST_MATCHES.items() if wide <= cost * one)
    return next(fitting, WHEN_DEAR) if share >= LEAST_SHARE else WHEN_DEAR
