"""Which files the index holds: scan the disk, reconcile it with the index, and apply the plan."""
