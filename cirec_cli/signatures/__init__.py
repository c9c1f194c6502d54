"""From pixels to signatures: methods, codebooks, encodings, and learning them."""
