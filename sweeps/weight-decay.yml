# Does more weight decay make two-hop reasoning grok sooner? Each run takes about five core-minutes.
recipe: composition
grid: {weight_decay: [0.1, 0.3, 0.6]}
seeds: [100, 101]
