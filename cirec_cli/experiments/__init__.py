"""The papers' protocols and metrics, for any labelled images and any method."""
