# The default model and the two baselines, without the paper's network to compare with.
networks: []
