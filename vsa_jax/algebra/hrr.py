"""The operations of holographic reduced representations. Leading axes broadcast."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray, Real

# A GPU would otherwise multiply in TF32, with three decimal digits.
FULL_PRECISION = jax.lax.Precision.HIGHEST


@jax.jit
def bind(x: Real[Array, "... dim"], y: Real[Array, "... dim"]) -> Float[Array, "... dim"]:
    """Circular convolution: `z[i] = sum(x[j] * y[(i - j) % dim] for j in range(dim))`.

    >>> bind(jnp.array([1, 2, 3]), jnp.array([0, 1, 0])).round().tolist()
    [3.0, 1.0, 2.0]
    """
    return jnp.fft.irfft(jnp.fft.rfft(x) * jnp.fft.rfft(y), n=x.shape[-1])


@jax.jit
def bundle(*vectors: Real[Array, "... dim"]) -> Real[Array, "... dim"]:
    """The sum, which stays similar to each of its terms."""
    return sum(vectors[1:], vectors[0])


@jax.jit
def inverse(x: Real[Array, "*batch dim"]) -> Real[Array, "*batch dim"]:
    """The pseudo-inverse, `y[i] = x[-i]`. It is exact for a unitary vector.

    >>> inverse(jnp.array([1, 2, 3, 4])).tolist()
    [1, 4, 3, 2]
    """
    return jnp.roll(jnp.flip(x, -1), 1, -1)


@jax.jit
def unbind(bound: Real[Array, "... dim"], role: Real[Array, "... dim"]) -> Float[Array, "... dim"]:
    """What `role` was bound to: `bind(bound, inverse(role))`."""
    return bind(bound, inverse(role))


@partial(jax.jit, static_argnames="shape")
def unitary(key: PRNGKeyArray, shape: tuple[int, ...]) -> Float[Array, "..."]:
    """Random vectors whose every frequency has magnitude 1, so that binding keeps lengths."""
    spectrum = jnp.fft.rfft(jax.random.normal(key, shape))
    return jnp.fft.irfft(spectrum / jnp.abs(spectrum), n=shape[-1])


@jax.jit
def power(x: Real[Array, "... dim"], exponent: Int[ArrayLike, "..."]) -> Float[Array, "... dim"]:
    """`exponent` copies of x bound together; 0 gives the identity of binding.

    >>> int(power(jnp.array([0, 1, 0, 0]), 3).argmax())
    3
    """
    spectrum, times = jnp.fft.rfft(x), jnp.asarray(exponent)[..., None]
    raised = jnp.abs(spectrum) ** times * jnp.exp(1j * jnp.angle(spectrum) * times)
    return jnp.fft.irfft(raised, n=x.shape[-1])


@jax.jit
def similarity(x: Real[Array, "... dim"], y: Real[Array, "... dim"]) -> Real[Array, "..."]:
    """The dot product."""
    return jnp.sum(x * y, axis=-1)


@jax.jit
def cleanup(
    x: Real[Array, "*batch dim"], symbols: Real[Array, "symbol dim"]
) -> Int[Array, "*batch"]:
    """The index of the symbol most similar to x."""
    return jnp.matmul(x, symbols.T, precision=FULL_PRECISION).argmax(-1)
