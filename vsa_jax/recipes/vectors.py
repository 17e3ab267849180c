"""Each reader's vector, with the roles and the symbols that it is made of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from vsa_jax.algebra.codebook import Codebook, Slots
from vsa_jax.algebra.hrr import bind, power
from vsa_jax.algebra.sequences import SequenceCode
from vsa_jax.block import expression_reader as reason
from vsa_jax.block.bridged import Bridged
from vsa_jax.block.expression_encoder import weigh
from vsa_jax.block.reader import Reader
from vsa_jax.block.states import View, pad_windows
from vsa_jax.block.transcriber import ROLES
from vsa_jax.errors import UserError
from vsa_jax.recipes.chat import reader as chat
from vsa_jax.recipes.paper.reader import LinearReader

Vector = Float[Array, " dim"]
END_NAME = "end"
DIGITS = "0123456789"


class Part(NamedTuple):
    role: str
    symbol: str
    similarity: float
    """Of the symbol to what unbinding the role gives."""


@dataclass(frozen=True)
class Encoding:
    """`vector` is close to the sum of `bind(roles[role], symbols[symbol])` over `parts`."""

    vector: Vector = field(repr=False)
    roles: dict[str, Vector] = field(repr=False)
    symbols: dict[str, Vector] = field(repr=False)
    parts: list[Part]


def encoding_of(reader: Reader, view: View) -> Encoding:
    """What the reader makes of the prompt's last turn, whether or not the gate would open."""
    codebook = reader.codebook
    match reader:
        case Bridged():
            return encoding_of(reader.block.reader, reader.carried(view))
        case LinearReader():
            vector = reader.encoder(jnp.asarray(view.states[-1]))
            return unbind_problem(codebook, vector, codebook.query)
        case chat.TurnReader():
            turn = view.states[view.turns[-1].start :]
            _require_short(len(turn), chat.MAX_TURN_TOKENS)
            unary = jnp.array([reader.rules[name].arity == 1 for name in codebook.rules])
            vectors = reader.encoder.encode(codebook, *pad_windows([turn], 1), unary)
            return unbind_problem(codebook, vectors[0], codebook.query_without_crosstalk)
        case reason.ExpressionReader():
            role, start, stop = view.turns[-1]
            _require_short(stop - start, reason.MAX_TURN_TOKENS)
            encoder, symbols = reader.encoder, 1 + len(reader.symbols)
            (spellings,) = encoder.spellings([view.states[start:stop]], [ROLES.index(role)])
            code = SequenceCode(jnp.asarray(encoder.turns), encoder.positions, symbols)
            vector = code.bundle(weigh(spellings, encoder.positions, symbols))
            return unbind_expression(code, reader.symbols, vector)
    raise UserError(f"A {type(reader).__name__} does not show its vector.")


def _require_short(tokens: int, limit: int) -> None:
    if tokens > limit:
        raise UserError(f"The turn has {tokens} tokens, and this block reads {limit} at most.")


def unbind_problem(
    codebook: Codebook, vector: Vector, query: Callable[[Vector], Slots]
) -> Encoding:
    """The rule, then each operand's sign and its digits from the highest place down."""
    bases, (digits, minus, rules) = codebook.bases, map(np.asarray, query(vector))
    symbols = {rule: bases[f"rule_{rule}"] for rule in codebook.rules} | {"-": bases["minus"]}
    symbols |= zip(DIGITS, power(bases["digit"], jnp.arange(10)), strict=True)
    roles, parts = {"rule": bases["problem_type"]}, [_closest("rule", codebook.rules, rules)]
    for index, name in enumerate("xy"):
        roles[f"{name} sign"] = operand = bases[f"operand_{index}"]
        if minus[index] > 0.5:
            parts.append(Part(f"{name} sign", "-", float(minus[index])))
        for place in reversed(range(codebook.places)):
            role = f"{name} 10^{place}"
            roles[role] = bind(operand, power(bases["place"], place + 1))
            parts.append(_closest(role, DIGITS, digits[index, place]))
    return Encoding(vector, roles, symbols, parts)


def unbind_expression(code: SequenceCode, names: Sequence[str], vector: Vector) -> Encoding:
    """A symbol at each position, up to the end mark. A vector of nothing has no parts."""

    def powers(exponents: np.ndarray) -> Iterable[Vector]:
        weights = jax.nn.one_hot(exponents, code.positions * code.symbols)
        return code.bundle(weights.reshape(-1, code.positions, code.symbols))

    positions = powers(np.arange(code.positions) * code.symbols)
    roles = {f"position {n}": role for n, role in enumerate(positions)}
    symbols = dict(zip((END_NAME, *names), powers(np.arange(code.symbols)), strict=True))
    parts = []
    for role, similarities in zip(roles, np.asarray(code.query(vector)), strict=True):
        if similarities.max() >= reason.NOTHING:
            parts.append(_closest(role, list(symbols), similarities))
        if similarities.max() < reason.NOTHING or parts[-1].symbol == END_NAME:
            break
    return Encoding(vector, roles, symbols, parts)


def _closest(role: str, names: Sequence[str], similarities: Float[np.ndarray, " symbol"]) -> Part:
    return Part(role, names[int(similarities.argmax())], float(similarities.max()))
