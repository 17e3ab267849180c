"""The word-problem benchmark: replies that are worked step by step."""
