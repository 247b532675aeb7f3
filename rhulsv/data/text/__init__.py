"""Text as words, and words as numbers or names."""
