"""How much input mdhcc takes. Each limit bounds a build's time and memory, and docs/limits.md states them all."""

# The function around a region
MAX_TOKENS = 500_000
MAX_BRACKETS = 256
"""Nested, of all three kinds. It holds in a directive too."""

# A region, with its functions inlined
MAX_OPERATIONS = 40_000
MAX_STATEMENTS = 4000
MAX_INNERMOST_LOOPS = 256
MAX_ARRAYS = 256
MAX_LOOP_DEPTH = 24
MAX_BRANCH_DEPTH = 300
MAX_DEPTH = 1000
"""Of statements, operators and calls together."""
MAX_BODY = 10_000
"""Operations in a loop, less those of the loops in it."""
MAX_EXPRESSION = 4000
MAX_DIMENSIONS = 24
MAX_INDIRECTION = 8
"""An element holds its subscripts twice, so each level doubles the tree."""
MAX_LOADS_IN_ADDRESS = 12
"""The same, with pointers in memory counted too."""

# A directive
MAX_DIRECTIVE = 100_000
MAX_COMMANDS = 2500
MAX_VERSIONS = 32
MAX_FORMULA = 2000

# Other files
MAX_RESPONSE_FILES = 2000
MAX_RECORDS_BYTES = 64_000_000
