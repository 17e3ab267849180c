include: _problems_yaml
task: vsa_wording
dataset_kwargs:
  source: wording
