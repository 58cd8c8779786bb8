"""Small pieces that every stage uses."""
