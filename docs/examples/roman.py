from vsa_jax import skill

VALUES = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40}
VALUES |= {"X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}


@skill(
    phrasings=[
        "{What is|What's|Give me|Show} {number} {in|as|using} Roman {numerals|numbers}{?|}",
        "{Write|Convert|Turn|Express|Put} {the number |the year |}{number} {in|to|into} Roman numerals.",
        "{How do you|How would I} write {number} {in Roman numerals|the Roman way}?",
        "How did the Romans write {number}?",
        "{Roman numeral|The Roman numeral|What is the Roman numeral} {for|of} {number}{?|}",
        "{number} {to|->|in} {roman|Roman numerals}",
        "{I need|I'd like|We want} {number} {engraved|written|printed} in Roman numerals. {What is it|What do I put}?",
    ],
    near_misses=[
        "Write {number} in {binary|words|Greek numerals}.",
        "What happened in Rome in {number}?",
    ],
    examples={"number": range(1, 4000)},
)
def to_roman(number: int) -> str | None:
    if not 0 < number < 4000:
        return None
    numeral = ""
    for letters, value in VALUES.items():
        count, number = divmod(number, value)
        numeral += letters * count
    return numeral
