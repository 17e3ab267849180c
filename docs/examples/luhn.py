from vsa_jax import rule

ASKED = ["What is the Luhn check digit {of|for} {x}?", "{Compute|Find} the Luhn digit for {x}."]


@rule(phrasings=ASKED, x=(0, 10**12 - 1), near_misses=["Does {x} pass the Luhn check?"])
def luhn(x):
    digits = [int(digit) for digit in reversed(str(x))]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[::2]]
    return -(sum(doubled) + sum(digits[1::2])) % 10
