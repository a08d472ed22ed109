# Its control: as many layers, with no sharing.
recipe: composition-shared
set: {depth: 4, loops: 1}
