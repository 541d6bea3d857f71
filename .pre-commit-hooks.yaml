- id: graphferry-replay
  name: graphferry replay
  description: Hold converted models to the answers that TensorFlow gave when their case was recorded.
  entry: graphferry replay
  language: python
  # The folder of the case, and then the files to hold to it, come from `args`.
  args: [cases]
  pass_filenames: false
  files: (?i)(\.(onnx|data|xml|bin|npz)|case\.json)$
