"""What the programs say, as lines of text."""
