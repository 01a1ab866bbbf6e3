"""Floor 6: thin fronts on the operations of the desk."""
