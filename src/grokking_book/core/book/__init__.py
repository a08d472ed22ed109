"""The book's apparatus: which runs a paper needs, and how its claims are judged on them."""
