"""What every model that learns from labels needs, before and after its own training."""
