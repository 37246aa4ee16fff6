# The fast model's third stage, with the pairs of light-4: give the second's model as --init.
base: light-4
steps: 1200
seed: 8
architecture: {template_size: 96, search_size: 160, bin_size: 6}
