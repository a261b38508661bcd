"""What the backbones and heads are built from."""
