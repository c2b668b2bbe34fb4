"""How far to trust a filter: `score` compares it with goals, and `proposal` finds a rule that sorts whole images."""
