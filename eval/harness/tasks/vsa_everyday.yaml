include: _problems_yaml
task: vsa_everyday
dataset_kwargs:
  source: everyday
