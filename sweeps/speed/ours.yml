# The modular recipe on seeds that played no part in choosing it.
recipe: modular
seeds: [3, 4, 5]
