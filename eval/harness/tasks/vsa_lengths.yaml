include: _problems_yaml
task: vsa_lengths
dataset_kwargs:
  source: lengths
