# Complex reasoning.
recipe: complex
