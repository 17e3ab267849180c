"""The `reason` recipe inside a reply: when a computed number is due, and what it is."""
