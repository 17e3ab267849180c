include: _problems_yaml
task: vsa_expressions
dataset_kwargs:
  source: expressions
