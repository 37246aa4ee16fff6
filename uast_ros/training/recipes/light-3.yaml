# The default model's third stage: give the second's model as --init. The backbone is frozen again,
# so that the head sees over twice as many pairs in the time.
base: light-2
steps: 4600
seed: 5
learning_rate: 8e-4
warmup_steps: 100
frozen_stages: 2
