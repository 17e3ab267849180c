"""The symbols that an expression is made of."""

DIGITS = tuple("0123456789")
HEX_LETTERS = ("xa", "xb", "xc", "xd", "xe", "xf")
SCALES = {
    "ten": 10,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
    "dozen": 12,
}
NUMBER_MARKS = (".", ",", "E", "hex", "bin", "frac", "and", "$")
CONSTANTS = ("pi", "e", "last")
INFIX = (
    *("+", "-", "*", "/", "//", "mod", "^", "&", "|", "xor", "<<", ">>"),
    *("difference", "gcd", "lcm", "root", "logbase", "share", "change", "rise", "fall"),
)
PREFIX = (
    *("sqrt", "cbrt", "ln", "log", "exp", "sin", "cos", "tan", "abs", "floor", "ceil"),
    *("half", "double", "triple", "square", "cube", "factorial", "reciprocal"),
)
POSTFIX = ("!", "%", "deg")
LISTS = ("sum", "product", "mean", "max", "min", "gcd", "lcm")
ROUNDINGS = ("places", "figures", "nearest")
STRUCTURE = ("(", ")", ";", "swap", "then")
OWN_RULE = "rule:"
"""What comes before a user's rule's name in its symbol."""

# A trained reader knows a symbol by its place here.
SYMBOLS: tuple[str, ...] = tuple(
    dict.fromkeys(
        (
            *DIGITS,
            *HEX_LETTERS,
            *SCALES,
            *NUMBER_MARKS,
            *CONSTANTS,
            *INFIX,
            *PREFIX,
            *POSTFIX,
            *LISTS,
            *ROUNDINGS,
            *STRUCTURE,
        )
    )
)
