# Half as many entities again, for as many epochs.
recipe: composition
set: {n_entities: 120, steps: 13500}
