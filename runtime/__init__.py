"""What generated code needs when it runs."""
