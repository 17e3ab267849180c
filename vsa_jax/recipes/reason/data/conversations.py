"""A small pool of conversations for the turns to stand in: each is computed only once."""

from collections import defaultdict
from dataclasses import replace

from vsa_jax.recipes.paper import examples as paper
from vsa_jax.recipes.reason.data.phrase import Unusable, reveal, typed
from vsa_jax.recipes.reason.data.turns import PLAIN, Turns, persist
from vsa_jax.symbolic.calculation import Calculation, read_number
from vsa_jax.tables.examples import Example
from vsa_jax.text.messages import Context, Message

NO_CONTEXT_SHARE = 0.72
PLAIN_AFTER_EXAMPLES_SHARE = 0.45
LONGEST_RESULT = 12


class Conversations:
    def __init__(self, turns: Turns, size: int) -> None:
        self.turns, self.rng = turns, turns.rng
        self.worked: dict[str, list[Context]] = defaultdict(list)
        for index in range(max(1, size // 5)):
            rule = turns.built_in[index % len(turns.built_in)]
            problems = [paper.draw_problem(rule, self.rng) for _ in range(paper.EXEMPLARS)]
            self.worked[rule].append((paper.SYSTEM_PROMPT, *paper.worked_examples(problems)))
        self.results = [persist(self._result) for _ in range(max(1, size * 2 // 5))]
        self.questions = [context[-2:-1] for context, _ in self.results[: max(1, size // 20)]]
        self.pool = [context for contexts in self.worked.values() for context in contexts]
        self.pool += [context for context, _ in self.results]
        self.pool += [self._other() for _ in range(size - len(self.pool) - len(self.questions))]

    def _system(self, chance: float) -> Context:
        if self.rng.random() >= chance:
            return ()
        return (Message("system", self.turns.system(harmless=True).question),)

    def _result(self) -> tuple[Context, Calculation]:
        """A conversation that ends in a bare number, and that number."""
        turns = self.turns
        asked = self.rng.choice([turns.rule, turns.symbols, turns.template])()
        reply = str(asked.accepted)
        if len(reply) > LONGEST_RESULT:
            raise Unusable
        before = self._exchange() if self.rng.random() < 0.15 else ()
        last = (Message("user", asked.question), Message("assistant", reply))
        symbols = reveal(typed(reply).meaning).split()
        return (*self._system(0.2), *before, *last), read_number(symbols)

    def _exchange(self) -> Context:
        question, _, reply = self.turns.voice.part("exchange").partition(" => ")
        return Message("user", question), Message("assistant", reply)

    def _other(self) -> Context:
        if self.rng.random() < 0.55:
            return self._system(1.0)
        exchanges = [self._exchange() for _ in range(self.rng.choice([1, 1, 2]))]
        return sum(exchanges, self._system(0.3))

    def follow_up(self) -> Example:
        context, last = self.rng.choice(self.results)
        return replace(self.turns.follow_up(last), context=context)

    def reply(self) -> Example:
        return replace(self.turns.reply(), context=self.rng.choice(self.questions))

    def place(self, example: Example) -> Example:
        if example.family == PLAIN and self.rng.random() < PLAIN_AFTER_EXAMPLES_SHARE:
            contexts = self.worked.get(example.rule) or self.pool
            return replace(example, context=self.rng.choice(contexts))
        if self.rng.random() < NO_CONTEXT_SHARE:
            return example
        return replace(example, context=self.rng.choice(self.pool))
