"""Which fields count, and how much each weighs."""
