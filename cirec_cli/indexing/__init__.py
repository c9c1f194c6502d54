"""Everything that changes which images and signatures an index holds."""
