"""What the studies plan, and the tables and plots that they make of the results."""
