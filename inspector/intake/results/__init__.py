"""Truth that is kept apart from the inspections: read, remembered, and joined to them by serial."""
