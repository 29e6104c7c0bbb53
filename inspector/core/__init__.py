"""What every other layer shares: errors, names, codes, and the types of findings and alerts."""
