# Two blocks used twice.
recipe: composition-shared
