"""Which methods the index holds: their catalogue, when they learn, and the one way to sign many files."""
