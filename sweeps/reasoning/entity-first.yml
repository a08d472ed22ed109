# Comparison with atomic facts in the paper's word order.
recipe: comparison
set: {attribute_first: false}
