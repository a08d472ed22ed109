# The modular recipe on uniform inputs from the first step.
recipe: modular
set: {curriculum: []}
seeds: 3
