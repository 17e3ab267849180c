task: vsa_everyday_likelihood
custom_dataset: !function eval.harness.sets.load
dataset_kwargs:
  source: everyday
test_split: test
output_type: loglikelihood
doc_to_text: question
doc_to_target: answer
metric_list:
  - {metric: perplexity, aggregation: perplexity, higher_is_better: false}
  - {metric: acc, aggregation: mean, higher_is_better: true}
metadata:
  version: 1
