"""Training the pointing reader, which finds the skill that is due, and its operands."""
