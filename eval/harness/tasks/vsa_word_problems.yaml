include: _problems_yaml
task: vsa_word_problems
dataset_kwargs:
  source: word_problems
