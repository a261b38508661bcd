"""Networks that give each point its features."""
