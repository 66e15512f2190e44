"""What names, types and operators mean in C, apart from any one region."""
