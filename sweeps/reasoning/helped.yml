# Sharing, with two levers that are not the paper's.
recipe: composition-shared
set: {reembed: true, identity: true}
