"""The one loader, and what is known of an image whatever the method."""
