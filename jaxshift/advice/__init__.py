"""From a shift to a decision: estimate, audit, rank and monitor."""
