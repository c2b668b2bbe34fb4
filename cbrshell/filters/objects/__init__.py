"""From a mask to its objects: `labelling` and `splitting` find them, `measuring` sizes them, `verdicts` judges."""
