# The modular recipe on a seed that played no part in choosing it.
recipe: modular
seeds: 3
