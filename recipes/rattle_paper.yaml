# The set-up of "Quantitative Prediction and Analysis of Rattle Index Using DNN on Sound Quality of
# Synthetic Sources with Gaussian Noise". The paper's ungrouped figures are printed beside the grouped ones.
#   python -m soundq_tf.recipes.rattle --config recipes/rattle_paper.yaml
high_pass_hz: 300
folds: 5
paper_protocol: true
inputs: [spl_db, fluctuation_vacil]
select_inputs: 0  # 2 lets each fold choose two instead
noise:
  colours: [white]
  snr_db: [3.5218, 3.5218]  # noise at 2/3 of the signal's standard deviation
  scored: 1  # one noisy copy of each microphone
dnn:
  units: [512, 256, 128, 64, 32]
  learning_rate: 0.001
  epochs: 1000
  patience: 20
