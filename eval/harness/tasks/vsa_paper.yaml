include: _problems_yaml
task: vsa_paper
dataset_kwargs:
  source: paper
