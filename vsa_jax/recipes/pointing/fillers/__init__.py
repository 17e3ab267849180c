"""For each family of skills, `fillers(rng)`: what stands in the braces of one phrasing."""
