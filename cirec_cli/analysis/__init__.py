"""What the signatures say about a collection."""
